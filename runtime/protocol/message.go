package protocol

import (
	"errors"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/rawjson"
)

// ErrNotJSONRPC reports an upstream's message that can't be read. It quotes none of it.
var ErrNotJSONRPC = errors.New("the server's reply is not a JSON-RPC message")

// Message is a JSON-RPC message. A request has an ID and a Method, a
// notification only a Method, and a response a Result or an Error.
type Message struct {
	ID     jsontext.Value
	Method string
	Params rawjson.Object
	Result rawjson.Object
	Error  *Error
}

// ParseMessage reads what an upstream sent, tolerantly. The message points into text.
func ParseMessage(text []byte) (m Message, err error) {
	err = rawjson.ReadLenient(text, func(r *rawjson.Reader) error {
		return r.Object(func(key []byte) (err error) {
			if r.Kind() == 'n' {
				return r.Skip()
			}
			switch string(key) {
			case "id":
				m.ID, err = r.Raw()
			case "method":
				m.Method, err = r.String()
			case "params":
				m.Params, err = r.Members()
			case "result":
				m.Result, err = r.Members()
			case "error":
				m.Error, err = readError(r)
			default:
				_, err = r.Raw()
			}
			return err
		})
	})
	if err != nil || m.Method == "" && m.Result == nil && m.Error == nil {
		return Message{}, ErrNotJSONRPC
	}
	return m, nil
}

func readError(r *rawjson.Reader) (*Error, error) {
	members, err := r.Members()
	if err != nil {
		return nil, err
	}
	code, err := strconv.Atoi(string(members.Get("code")))
	return &Error{Code: code, Message: members.Text("message"), Data: members.Get("data").Clone()}, err
}

// Append appends the message as JSON. An error whose request had no readable id goes without one.
func (m *Message) Append(dst []byte) []byte {
	dst = append(dst, `{"jsonrpc":"2.0"`...)
	if m.ID != nil {
		dst = append(append(dst, `,"id":`...), m.ID...)
	}
	switch {
	case m.Method != "":
		dst = rawjson.AppendString(append(dst, `,"method":`...), m.Method)
		if m.Params != nil {
			dst = m.Params.Append(append(dst, `,"params":`...))
		}
	case m.Error != nil:
		dst = strconv.AppendInt(append(dst, `,"error":{"code":`...), int64(m.Error.Code), 10)
		dst = rawjson.AppendString(append(dst, `,"message":`...), m.Error.Message)
		if len(m.Error.Data) > 0 {
			dst = append(append(dst, `,"data":`...), m.Error.Data...)
		}
		dst = append(dst, '}')
	default:
		dst = m.Result.Append(append(dst, `,"result":`...))
	}
	return append(dst, '}')
}
