package protocol_test

import (
	"flag"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
)

func init() { _ = flag.Set("rapid.seed", "20270102") }

func TestEventsSurviveAnyLineEndingAndAnySplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOf(rapid.StringMatching(`[a-z:{]([a-z :é]|\n)*`)).Draw(t, "events")
		ending := rapid.SampledFrom([]string{"\n", "\r", "\r\n"}).Draw(t, "ending")
		var stream strings.Builder
		for _, event := range want {
			stream.WriteString(": comment\nid: 1\ndata: " + strings.ReplaceAll(event, "\n", "\ndata: ") + "\n\n\n")
		}
		events := protocol.NewEventReader(iotest.OneByteReader(strings.NewReader(strings.ReplaceAll(stream.String(), "\n", ending))), 1<<20)
		var got []string
		for data := new(rawjson.Buffer); ; got = append(got, string(data.Bytes)) {
			if _, err := events.Next(data); err != nil {
				break
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %q", got)
		}
	})
}

func TestAnyValueSurvivesAMirroredHeader(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.OneOf(rapid.String(), rapid.StringMatching(`=\?base64\?[a-z]*\?=`)).Draw(t, "value")
		header := protocol.EncodeMirror(value)
		if got, ok := protocol.DecodeMirror(strings.TrimSpace(header)); !ok || got != value || strings.ContainsAny(header, "\r\n\x00") {
			t.Fatalf("%q came back as %q", header, got)
		}
	})
}
