// Package a2a serves the tools and the agent loop over A2A's JSON-RPC binding.
//
// It writes with the official SDK's types, and does not use the SDK's server, which reads
// keys in any case, accepts one twice, and rounds a tool's arguments to float64.
package a2a

import (
	"net/http"
	"strings"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/frontend"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
	"github.com/grantway/grantway/runtime/run"
)

// The paths of the endpoint and of the agent card.
const (
	Path     = "/a2a"
	CardPath = "/.well-known/agent-card.json"
)

// Endpoint serves both.
type Endpoint struct {
	Runner run.Runner
	// REST reports what goes wrong outside JSON-RPC.
	REST frontend.Interface
}

// Name implements frontend.Interface.
func (Endpoint) Name() string { return "a2a" }

// Serve implements frontend.Interface.
func (e Endpoint) Serve(x *frontend.Exchange) {
	switch path, method := strings.TrimSuffix(x.HTTP.URL.Path, "/"), x.HTTP.Method; {
	case path == Path && method == http.MethodPost:
		e.serveRPC(x)
	case path == CardPath && (method == http.MethodGet || method == http.MethodHead):
		e.serveCard(x)
	case path == Path || path == CardPath:
		x.Writer.Header().Set("Allow", map[string]string{Path: "POST", CardPath: "GET, HEAD"}[path])
		e.REST.Fail(x, fault.New(fault.MethodNotAllowed, "%s takes POST, and %s, which describes it, takes GET.", Path, CardPath))
	default:
		e.REST.Serve(x)
	}
}

// Fail implements frontend.Interface.
func (e Endpoint) Fail(x *frontend.Exchange, err error) {
	if frontend.Under(x.HTTP.URL.Path, Path) {
		fail(x, nil, err)
	} else {
		e.REST.Fail(x, err)
	}
}

func (e Endpoint) serveCard(x *frontend.Exchange) {
	document, err := card(x)
	if err != nil {
		e.Fail(x, err)
		return
	}
	x.Reply(http.StatusOK, document.Append)
}

func (e Endpoint) serveRPC(x *frontend.Exchange) {
	var result rawjson.Object
	request, err := readRequest(x)
	if err == nil {
		result, err = e.answer(x, request)
	} else {
		x.Refuse(policy.Target{}, fault.From(err).Code)
	}
	if err != nil {
		fail(x, request.id, err)
		return
	}
	x.Reply(http.StatusOK, (&protocol.Message{ID: request.id, Result: result}).Append)
}

// request is a JSON-RPC request.
type request struct {
	id     jsontext.Value
	method string
	params rawjson.Object
}

// readRequest reads the body only of a caller who may get an answer. It returns the id as soon as it has one.
func readRequest(x *frontend.Exchange) (r request, _ error) {
	if err := x.Authenticate(); err != nil {
		return r, err
	}
	if x.Caller.Anonymous() && !x.State.HasPublicTools() {
		return r, policy.Unauthenticated()
	}
	body, err := x.Body(frontend.MaxRequestBytes)
	if err != nil {
		return r, err
	}
	var members rawjson.Object
	if err := rawjson.Read(body, func(reader *rawjson.Reader) (err error) {
		members, err = reader.Members()
		return err
	}); err != nil {
		return r, frontend.Unreadable(err).Because(sdk.ErrParseError)
	}
	if id := members.Get("id"); id.Kind() == '"' || id.Kind() == '0' {
		r.id = id
	}
	if r.method, r.params = members.Text("method"), members.Object("params"); r.id == nil || r.method == "" || members.Text("jsonrpc") != "2.0" {
		return r, refuse(sdk.ErrInvalidRequest, `A request needs "jsonrpc": "2.0", an id and a method.`)
	}
	return r, nil
}

func (e Endpoint) answer(x *frontend.Exchange, r request) (rawjson.Object, error) {
	// The specification takes no header to mean 0.3, whose methods have other names and so are refused below.
	if version := x.Header("A2a-Version"); version != "" && version != string(sdk.Version) && !strings.HasPrefix(version, string(sdk.Version)+".") {
		return nil, refuse(sdk.ErrVersionNotSupported, "This gateway speaks A2A %s only.", sdk.Version)
	}
	switch r.method {
	case "SendMessage":
		return e.sendMessage(x, r.params)
	case "GetExtendedAgentCard":
		if x.Caller.Anonymous() {
			return nil, policy.Unauthenticated()
		}
		return card(x)
	}
	if err := x.Admit(v1alpha1.OperationList); err != nil {
		return nil, err
	}
	switch r.method {
	case "GetTask", "CancelTask":
		return nil, refuse(sdk.ErrTaskNotFound, "This gateway keeps no tasks. SendMessage answers when the work is done.")
	case "SendStreamingMessage", "SubscribeToTask", "ListTasks":
		return nil, refuse(sdk.ErrUnsupportedOperation, "This gateway keeps no tasks, and does not stream. Use SendMessage.")
	case "CreateTaskPushNotificationConfig", "GetTaskPushNotificationConfig", "ListTaskPushNotificationConfigs", "DeleteTaskPushNotificationConfig":
		return nil, refuse(sdk.ErrPushNotificationNotSupported, "This gateway sends no push notifications.")
	default:
		return nil, refuse(sdk.ErrMethodNotFound, "There is no method %.100q. This gateway serves SendMessage, of A2A %s.", r.method, sdk.Version)
	}
}
