package bridge

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
)

const (
	methodInitialize = "initialize"
	methodDiscover   = "server/discover"
	methodListen     = "subscriptions/listen"
	methodCancelled  = "notifications/cancelled"

	metaSubscription = "io.modelcontextprotocol/subscriptionId"
)

// message is a JSON-RPC message whose members stay as they were written.
type message struct {
	members rawjson.Object
	method  string
	// id is nil in a notification.
	id jsontext.Value
}

// parseMessage reports false for text that is no JSON-RPC message. The message points into text.
func parseMessage(text []byte) (message, bool) {
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return message{}, false
	}
	members, err := rawjson.ParseObject(text)
	m := message{members: members, method: members.Text("method"), id: members.Get("id")}
	if m.id.Kind() == 'n' {
		m.id = nil
	}
	// A server's JSON log lines may well have an id or a method.
	versioned := members.Get("jsonrpc") != nil
	return m, err == nil && versioned && (m.method != "" || members.Get("result") != nil || members.Get("error") != nil)
}

func (m message) isRequest() bool { return m.method != "" && m.id != nil }

// get returns the value at a path of keys, or nil.
func (m message) get(path ...string) jsontext.Value {
	object := m.members
	for _, key := range path[:len(path)-1] {
		object = object.Object(key)
	}
	return object.Get(path[len(path)-1])
}

// set replaces the value at a path of keys.
func (m *message) set(value jsontext.Value, path ...string) { setIn(&m.members, value, path) }

func setIn(object *rawjson.Object, value jsontext.Value, path []string) {
	if len(path) > 1 {
		inner := object.Object(path[0])
		setIn(&inner, value, path[1:])
		value = inner.JSON()
	}
	object.Set(path[0], value)
}

// line returns a copy of the message, on one line.
func (m message) line() []byte {
	size := len("{}\n")
	for _, member := range m.members {
		size += len(member.Key) + len(member.Value) + len(`"":,`)
	}
	return endLine(m.members.Append(make([]byte, 0, size)))
}

// endLine makes one whole line of a JSON text.
func endLine(text []byte) []byte {
	rawjson.OneLine(text)
	return append(text, '\n')
}

// ownLine returns a message that the bridge itself sends.
func ownLine(m protocol.Message) []byte { return endLine(m.Append(nil)) }

// ownRequest returns a request that the bridge itself makes.
func ownRequest(method string, params rawjson.Object) message {
	m, _ := parseMessage(ownLine(protocol.Message{ID: jsontext.Value("0"), Method: method, Params: params}))
	return m
}

// announcesChange reports whether a legacy notification is about the server and not about a call.
func announcesChange(method string) bool {
	return slices.Contains([]string{
		"notifications/tools/list_changed", "notifications/prompts/list_changed",
		"notifications/resources/list_changed", "notifications/resources/updated",
	}, method)
}
