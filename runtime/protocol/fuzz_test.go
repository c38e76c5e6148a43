package protocol_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
)

// Whatever is accepted from an upstream is relayed as valid JSON, with the id and method that it had.
func FuzzUpstreamMessage(f *testing.F) {
	for _, seed := range []string{
		`{"jsonrpc":"2.0","id":9007199254740993,"result":{"content":[],"x":1e999}}`,
		`{"id":"a","error":{"code":-32601,"message":"\ud800","data":[1]},"result":null}`,
		`{"method":"notifications/progress","params":{"a":1,"a":2}}`,
		`{"id":1,"id":2,"method":"m","result":{}}`, `{"error":{"code":1.5}}`, `{"result":[]}`, `[{"result":{}}]`, `{"id":1`, "{\"method\":\"\x86\"}",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		message, err := protocol.ParseMessage(text)
		if err != nil {
			if err.Error() != protocol.ErrNotJSONRPC.Error() {
				t.Fatalf("the error may quote the message: %v", err)
			}
			return
		}
		relayed := message.Append(nil)
		var before, after map[string]json.RawMessage
		if err := errors.Join(json.Unmarshal(text, &before), json.Unmarshal(relayed, &after)); err != nil {
			t.Fatalf("relayed as %s: %v", relayed, err)
		}
		if id := before["id"]; string(id) != "null" && !bytes.Equal(id, after["id"]) {
			t.Fatalf("the id changed in %s", relayed)
		}
		var sent, got string
		if json.Unmarshal(before["method"], &sent) == nil && sent != "" && (json.Unmarshal(after["method"], &got) != nil || got != sent) {
			t.Fatalf("the method %q became %q", sent, got)
		}
		if again, err := protocol.ParseMessage(relayed); err != nil || !bytes.Equal(again.Append(nil), relayed) {
			t.Fatalf("%s does not survive a second gateway: %v", relayed, err)
		}
	})
}

type event struct{ name, data string }

// eventsIn reads a whole stream in the plainest way.
func eventsIn(stream string) (events []event) {
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(stream), "\n")
	var name string
	var data []string
	for _, line := range lines[:len(lines)-1] {
		field, value, _ := strings.Cut(strings.TrimPrefix(line, "\ufeff"), ":")
		switch value = strings.TrimPrefix(value, " "); {
		case line == "":
			if joined := strings.Join(data, "\n"); strings.TrimSpace(joined) != "" {
				events = append(events, event{name, joined})
			}
			name, data = "", nil
		case field == "event":
			name = value
		case field == "data":
			data = append(data, value)
		}
	}
	return events
}

// However a stream is split, it gives the same events, and none past the limit.
func FuzzEvents(f *testing.F) {
	for _, seed := range []string{
		"event: message\ndata: {}\n\n", "\ufeffdata:a\r\ndata:  b\r\n\r\n", ": comment\rid: 1\rretry: 5\rdata\rdata: x\r\r",
		"event: lost\n\ndata: a\n\ndata: unfinished\n", "data: \n\n\n", "data: " + strings.Repeat("x", 100) + "\n\n",
	} {
		f.Add(seed, uint8(64))
	}
	f.Fuzz(func(t *testing.T, stream string, limit uint8) {
		want := eventsIn(stream)
		for _, source := range []io.Reader{strings.NewReader(stream), iotest.OneByteReader(strings.NewReader(stream))} {
			reader := protocol.NewEventReader(source, int(limit))
			var got []event
			var data rawjson.Buffer
			name, err := reader.Next(&data)
			for ; err == nil; name, err = reader.Next(&data) {
				if got = append(got, event{name, string(data.Bytes)}); len(data.Bytes) > int(limit) {
					t.Fatalf("an event has %d bytes", len(data.Bytes))
				}
			}
			expected := want
			if errors.Is(err, rawjson.ErrTooLong) && len(stream) > int(limit) {
				expected = want[:min(len(got), len(want))]
			}
			if !slices.Equal(got, expected) {
				t.Fatalf("got %q and %v, want %q", got, err, want)
			}
		}
	})
}
