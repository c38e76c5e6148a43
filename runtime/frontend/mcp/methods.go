package mcp

import (
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/call"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/frontend"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
)

// capabilities declares only what is served.
var capabilities = jsontext.Value(`{"tools":{}}`)

// answer runs one request.
func answer(x *frontend.Exchange, m *message) reply {
	revision, err := "", m.invalid
	if err == nil {
		revision, err = revisionOf(x, m)
	}
	if err != nil {
		if m.isCall() {
			x.Refuse(m.name, fault.InvalidRequest)
		}
		return failure(x, m, err)
	}

	r := reply{Message: protocol.Message{ID: m.id}, status: http.StatusOK}
	if m.isCall() {
		err = callTool(x, m, revision, &r)
	} else {
		err = look(x, m, revision, &r)
	}
	if err != nil {
		return failure(x, m, err)
	}
	stamp(&r.Result, revision)
	return r
}

func callTool(x *frontend.Exchange, m *message, revision string, r *reply) error {
	// Only in the modern era does hanging up cancel a call.
	ctx, modern := x.Lifetime, protocol.Modern(revision)
	if modern {
		ctx = x.HTTP.Context()
	}
	result, err := x.Call(ctx, call.Call{Tool: m.name, GrantID: x.GrantID(), Arguments: func(tool *policy.Tool) (rawjson.Arguments, error) {
		if m.arguments.Raw == nil {
			m.arguments = rawjson.NoArguments()
		}
		if modern {
			return m.arguments, checkMirrors(x, tool, m.arguments.Values)
		}
		return m.arguments, nil
	}})
	if err != nil {
		r.Result, err = toolError(x, err, revision)
		return err
	}
	r.Result, r.buffer = result.Object, result.Buffer
	fitToolResult(&r.Result, revision)
	return nil
}

// look answers the methods that run nothing. None of them asks an upstream.
func look(x *frontend.Exchange, m *message, revision string, r *reply) error {
	modern := protocol.Modern(revision)
	switch m.method {
	case "tools/list":
		if m.params.Get("cursor") != nil {
			return &rpcError{code: protocol.CodeInvalidParams, status: http.StatusOK, fault: fault.New(fault.InvalidRequest, "The list has one page, so no cursor is valid.")}
		}
	case "initialize", "ping", "server/discover":
		if modern != (m.method == "server/discover") {
			return unknownMethod(m.method, revision)
		}
	default:
		return unknownMethod(m.method, revision)
	}

	view, err := x.List(x.HTTP.Context())
	if err != nil {
		return err
	}
	switch m.method {
	case "tools/list":
		r.buffer = rawjson.NewBuffer()
		r.buffer.Bytes = frontend.AppendTools(r.buffer.Bytes, view, !modern)
		r.Result.Set("tools", r.buffer.Bytes)
	case "initialize":
		r.Result.Set("protocolVersion", rawjson.String(revision))
		r.Result.Set("serverInfo", protocol.Implementation)
		introduce(x, &r.Result)
	case "server/discover":
		r.Result.Set("supportedVersions", rawjson.Marshal(x.State.Settings.Revisions))
		introduce(x, &r.Result)
	}
	if modern {
		// A list is one caller's, and a grant can end at any moment.
		r.Result.Set("ttlMs", jsontext.Value("0"))
		r.Result.Set("cacheScope", jsontext.Value(`"private"`))
	}
	return nil
}

func introduce(x *frontend.Exchange, result *rawjson.Object) {
	result.Set("capabilities", capabilities)
	if text := x.State.Settings.Instructions; text != "" {
		result.Set("instructions", rawjson.String(text))
	}
}
