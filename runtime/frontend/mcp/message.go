package mcp

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/frontend"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
)

const (
	maxBatchEntries = 32
	maxIDLength     = 8192
)

// message is a client's JSON-RPC message. Only what is read into it can be forwarded.
type message struct {
	id      jsontext.Value
	version string
	method  string
	// response is set for the answer to a server's request.
	response *protocol.Message

	// target is set for the methods that go through the pipeline.
	target    policy.Target
	name      string
	arguments rawjson.Arguments
	// params holds the other parameters.
	params rawjson.Object
	meta   rawjson.Object

	// invalid says why well-formed JSON is no valid message.
	invalid error
}

var errBatchTooLong = errors.New("too many entries")

// parse reads a body once, strictly. What it has read comes back beside any error.
func parse(body []byte) (messages []*message, batch bool, err error) {
	err = rawjson.Read(body, func(r *rawjson.Reader) error {
		next := func() error {
			if len(messages) == maxBatchEntries {
				return errBatchTooLong
			}
			m := &message{}
			messages = append(messages, m)
			return m.read(r)
		}
		if batch = r.Kind() == '['; batch {
			return r.Array(next)
		}
		return next()
	})
	if err != nil && !batch {
		// The reply and the audit record need what a tolerant reading still finds.
		if loose, looseErr := protocol.ParseMessage(body); looseErr == nil && validID(loose.ID) {
			m := messages[0]
			m.id, m.method, m.name, m.params = loose.ID, loose.Method, loose.Params.Text("name"), loose.Params
			m.aim()
		}
	}
	switch {
	case errors.Is(err, errBatchTooLong):
		err = fault.New(fault.BatchTooLarge, "A batch may have %d entries.", maxBatchEntries)
	case errors.Is(err, rawjson.ErrLimit):
		err = frontend.Unreadable(err)
	case err != nil:
		err = &rpcError{fault: frontend.Unreadable(err), code: protocol.CodeParse}
	}
	return messages, batch, err
}

func (m *message) read(r *rawjson.Reader) error {
	err := m.note(r.Object(func(key []byte) (err error) {
		switch string(key) {
		case "jsonrpc":
			m.version, err = r.String()
		case "id":
			m.id, err = r.Raw()
		case "method":
			m.method, err = r.String()
		case "params":
			err = m.readParams(r)
		case "result", "error":
			err = m.readResponse(r, string(key))
		default:
			m.refuseLookalike(key, "jsonrpc", "id", "method", "params")
			err = r.Skip()
		}
		return m.note(err)
	}))

	switch {
	case m.id != nil && !validID(m.id):
		m.id = nil
		m.refuse(errors.New("id must be a string or an integer"))
	case m.version != "2.0":
		m.refuse(errors.New(`jsonrpc must be "2.0"`))
	case (m.response != nil) == (m.method != ""):
		m.refuse(errors.New("a message has either a method, or a result or error"))
	case m.id == nil && m.response == nil && !strings.HasPrefix(m.method, "notifications/"):
		m.refuse(fmt.Errorf("%.100q is a request, so it needs an id", m.method))
	}
	m.aim()
	return err
}

func (m *message) readResponse(r *rawjson.Reader, key string) error {
	value, err := r.Capture(r.Skip)
	if err != nil {
		return err
	}
	response, err := protocol.ParseMessage(rawjson.Object{{Key: key, Value: value}}.JSON())
	if m.response = &response; err != nil {
		m.refuse(fmt.Errorf("%s must be a JSON-RPC %s", key, key))
	}
	return nil
}

// aim finds what a call is aimed at.
func (m *message) aim() {
	switch ref := m.params.Object("ref"); {
	case m.method == protocol.MethodCallTool:
		m.target = policy.Target{Name: m.name}
	case m.method == protocol.MethodGetPrompt:
		m.target = policy.Target{Method: m.method, Name: m.name}
	case m.method == protocol.MethodReadResource, m.method == protocol.MethodSubscribe:
		m.target = policy.Target{Method: m.method, URI: m.params.Text("uri")}
	case m.method == protocol.MethodComplete && ref.Text("type") == "ref/resource":
		m.target = policy.Target{Method: m.method, URI: ref.Text("uri")}
	case m.method == protocol.MethodComplete:
		m.target = policy.Target{Method: m.method, Name: ref.Text("name")}
	}
}

// checkCall refuses a call that is aimed at nothing, or answers in the wrong form.
func (m *message) checkCall() error {
	if m.target.Name == "" && m.target.URI == "" {
		return frontend.Unreadable(fmt.Errorf("%s needs a name or uri in its params", m.method))
	}
	responses := m.params.Object("inputResponses")
	if responses == nil && m.params.Get("inputResponses") != nil ||
		slices.ContainsFunc(responses, func(response rawjson.Member) bool { return response.Value.Kind() != '{' }) {
		return invalidParams("inputResponses must be an object of results.")
	}
	return nil
}

func (m *message) readParams(r *rawjson.Reader) error {
	if r.Kind() == 'n' {
		return r.Skip()
	}
	return r.Object(func(key []byte) (err error) {
		if r.Kind() == 'n' {
			return r.Skip()
		}
		switch string(key) {
		case "name":
			m.name, err = r.String()
		case "arguments":
			m.arguments, err = r.Arguments()
		case "_meta":
			m.meta = rawjson.Object{}
			err = r.Object(func(key []byte) error { return keep(r, &m.meta, key) })
		default:
			m.refuseLookalike(key, "name", "uri", "arguments", "_meta")
			err = keep(r, &m.params, key)
		}
		return m.note(err)
	})
}

func keep(r *rawjson.Reader, object *rawjson.Object, key []byte) error {
	value, err := r.Capture(r.Skip)
	*object = append(*object, rawjson.Member{Key: string(key), Value: value})
	return err
}

// note keeps a value of the wrong kind as the message's fault and reads on, so that the reply can carry its id.
func (m *message) note(err error) error {
	if mismatch, ok := errors.AsType[*rawjson.KindError](err); ok {
		m.refuse(mismatch)
		return nil
	}
	return err
}

func (m *message) refuse(cause error) {
	if cause != nil && m.invalid == nil {
		m.invalid = frontend.Unreadable(cause)
	}
}

// refuseLookalike refuses "Name" for "name": whoever sent it, or reads it on the way, takes it for the real one.
func (m *message) refuseLookalike(key []byte, known ...string) {
	for _, name := range known {
		if string(key) != name && strings.EqualFold(string(key), name) {
			m.refuse(fmt.Errorf("keys are case-sensitive, so %q must be %q", key, name))
		}
	}
}

func validID(id jsontext.Value) bool {
	return len(id) <= maxIDLength && (id.Kind() == '"' || id.Kind() == '0' && !bytes.ContainsAny(id, ".eE"))
}

// isCall reports whether the message is owed an audit record.
func (m *message) isCall() bool { return m.method == protocol.MethodCallTool || m.target.Method != "" }

// needsReply is false for a valid notification or response.
func (m *message) needsReply() bool { return m.invalid != nil || m.id != nil && m.response == nil }
