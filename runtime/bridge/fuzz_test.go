package bridge

import (
	"bytes"
	"encoding/json"
	"testing"
)

// A message whose id is remapped stays one line of JSON, so that it can't smuggle in a second.
func FuzzStdioMessage(f *testing.F) {
	for _, seed := range []string{
		"{\"jsonrpc\":\"2.0\",\r\n\"id\":1,\"method\":\"m\",\"params\":{\n}}", `{"jsonrpc":"2.0","id":1,"id":2,"result":{"a":"\n"}}`,
		`{"jsonrpc":"2.0","id":null,"error":{}}`, `{"level":"info","method":"GET"}`, `listening on stdio`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		m, ok := parseMessage(text)
		if !ok {
			return
		}
		m.set([]byte("7"), "id")
		line := m.line()
		if !json.Valid(line) || bytes.IndexAny(line, "\r\n") != len(line)-1 {
			t.Fatalf("the line is %q", line)
		}
		if again, ok := parseMessage(line); !ok || string(again.id) != "7" {
			t.Fatalf("%q has the id %s", line, again.id)
		}
	})
}
