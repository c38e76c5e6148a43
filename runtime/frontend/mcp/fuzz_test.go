package mcp

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/fault"
)

// A request is refused as the client's fault, or means the same to encoding/json,
// which ignores the case of keys and takes the last of two.
func FuzzClientMessage(f *testing.F) {
	const head = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":`
	for _, seed := range []string{
		head + `{"name":"a","arguments":{"n":9007199254740993},"_meta":{"progressToken":1}}}`,
		head + `{"name":"a","Name":"b"}}`, head + `{"name":"a","n\u0061me":"b"}}`, head + `{"name":"a","argumentſ":{"b":1}}}`,
		head + `{"name":1,"arguments":[]}}`, head + `null,"METHOD":"ping"}`, head + `{"name":"a"`,
		`[` + head + `{"name":"a"}},{"jsonrpc":"2.0","method":"notifications/initialized"},7]`, `[]`, ``,
		`{"jsonrpc":"2.0","id":"r","method":"resources/read","params":{"uri":"file:///a"}}`,
		`{"jsonrpc":"2.0","id":1.5,"result":{}}`, `{"jsonrpc":"2.0","id":"q","error":{"code":1,"message":""}}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		messages, batch, err := parse(body)
		if err != nil {
			if code := fault.From(err).Code; code != fault.InvalidRequest && code != fault.BatchTooLarge {
				t.Fatalf("refused with %v", err)
			}
			return
		}
		texts := []json.RawMessage{body}
		if batch {
			texts = nil
			err = json.Unmarshal(body, &texts)
		}
		if err != nil || !jsontext.Value(body).IsValid() || len(messages) != len(texts) || len(messages) > maxBatchEntries {
			t.Fatalf("read %d messages of %d (%v)", len(messages), len(texts), err)
		}
		for i, m := range messages {
			if m.id != nil && !json.Valid(m.id) {
				t.Fatalf("the reply would have the id %s", m.id)
			}
			if m.invalid == nil {
				expectSameReading(t, m, texts[i])
			}
		}
	})
}

func expectSameReading(t *testing.T, m *message, text []byte) {
	var other struct {
		ID     json.RawMessage
		Method string
		Params struct {
			Name      string
			Arguments *json.RawMessage
		}
	}
	if err := json.Unmarshal(text, &other); err != nil {
		t.Fatal(err)
	}
	var arguments []byte
	if other.Params.Arguments != nil {
		arguments = *other.Params.Arguments
	}
	if !bytes.Equal(m.id, other.ID) || m.method != other.Method || m.name != other.Params.Name || !bytes.Equal(m.arguments.Raw, arguments) {
		t.Fatalf("read %s as id %s, method %q, name %q and arguments %s", text, m.id, m.method, m.name, m.arguments.Raw)
	}
}
