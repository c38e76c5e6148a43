// Package rest serves the tools as plain HTTP routes, and the documents that describe them.
package rest

import (
	"bytes"
	"cmp"
	"net/http"
	"strings"

	"github.com/grantway/grantway/runtime/auth"
	"github.com/grantway/grantway/runtime/call"
	"github.com/grantway/grantway/runtime/delegation"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/frontend"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/rawjson"
)

const (
	toolsPath   = "/api/v1/tools"
	openAPIPath = "/api/v1/openapi.json"
	agentsPath  = "/agents.json"
)

// API is the REST interface.
type API struct {
	Owners *delegation.Service
	Auth   *auth.Verifier
}

// Name implements frontend.Interface.
func (API) Name() string { return "rest" }

// Serve implements frontend.Interface.
func (api API) Serve(x *frontend.Exchange) {
	if err := api.route(x, strings.TrimSuffix(x.HTTP.URL.Path, "/")); err != nil {
		api.Fail(x, err)
	}
}

func (api API) route(x *frontend.Exchange, path string) error {
	if name, ok := strings.CutPrefix(path, toolsPath+"/"); ok {
		return callTool(x, name)
	}
	switch path {
	case toolsPath:
		return list(x, appendToolList)
	case openAPIPath:
		return list(x, appendOpenAPI)
	case agentsPath:
		return list(x, appendAgentsDocument)
	case registerPath:
		return api.register(x)
	}
	if frontend.Under(path, frontend.ResourceMetadataPath) || path == serverMetadataPath || path == clientPath {
		return api.serveOAuth(x, path)
	}
	for _, root := range []string{grantsPath, approvalsPath, ownAgentsPath} {
		if frontend.Under(path, root) {
			return api.serveOwner(x, root, path[len(root):])
		}
	}
	return fault.New(fault.NotFound, "There is no such route. %s%s describes this gateway.", x.State.Settings.URL, agentsPath)
}

func wrongMethod(x *frontend.Exchange, allow, reason string) error {
	x.Writer.Header().Set("Allow", allow)
	return fault.New(fault.MethodNotAllowed, "%s", reason)
}

func list(x *frontend.Exchange, document func([]byte, *frontend.Exchange, *policy.View) []byte) error {
	if x.HTTP.Method != http.MethodGet && x.HTTP.Method != http.MethodHead {
		return wrongMethod(x, "GET, HEAD", "This route takes GET.")
	}
	view, err := x.List()
	if err == nil {
		x.Reply(http.StatusOK, func(dst []byte) []byte { return document(dst, x, view) })
	}
	return err
}

func appendToolList(dst []byte, x *frontend.Exchange, view *policy.View) []byte {
	return closeEnvelope(frontend.AppendTools(append(dst, openEnvelope...), view.Tools, view.Style(false)), x)
}

func callTool(x *frontend.Exchange, name string) error {
	var body []byte
	if x.HTTP.Method == http.MethodPost {
		// The body is read before the decision, which is then as fresh as can be, and only for a caller who may get one.
		err := x.Authenticate()
		if err == nil && x.Caller.Anonymous() && !x.State.HasPublicTools() {
			err = policy.Unauthenticated()
		}
		if err == nil {
			body, err = x.Body(frontend.MaxRequestBytes)
		}
		if err != nil {
			x.Refuse(policy.Target{Name: name}, fault.From(err).Code)
			return err
		}
	}

	result, err := x.Call(x.HTTP.Context(), call.Call{Target: policy.Target{Name: name}, GrantID: x.GrantID(), Key: x.Key(), Arguments: func(tool *policy.Tool) (rawjson.Arguments, error) {
		return arguments(x, tool, body)
	}})
	if err != nil {
		return err
	}
	defer result.Release()
	if result.IsError() {
		return fault.New(fault.ToolFailed, "%s", cmp.Or(result.Message(), string(result.Get("structuredContent")), "The tool failed."))
	}

	x.Reply(http.StatusOK, func(dst []byte) []byte {
		dst = append(dst, openEnvelope...)
		if structured := result.Get("structuredContent"); structured != nil && structured.Kind() != 'n' {
			dst = append(dst, structured...)
		} else {
			dst = rawjson.Object{{Key: "content", Value: result.Get("content")}}.Append(dst)
		}
		return closeEnvelope(dst, x)
	})
	return nil
}

func arguments(x *frontend.Exchange, tool *policy.Tool, body []byte) (rawjson.Arguments, error) {
	switch method := x.HTTP.Method; {
	case method == http.MethodGet && tool.ReadOnly:
		return fromQuery(x.HTTP.URL.RawQuery, tool.Definition)
	case method != http.MethodPost && tool.ReadOnly:
		return rawjson.Arguments{}, wrongMethod(x, "GET, POST", "This tool takes GET or POST.")
	case method != http.MethodPost:
		return rawjson.Arguments{}, wrongMethod(x, http.MethodPost, "This tool is not read-only, so it takes POST.")
	case x.HTTP.URL.RawQuery != "":
		// Ignoring ?grant_id= would run the call for another owner.
		return rawjson.Arguments{}, fault.New(fault.InvalidRequest, "With POST the arguments go in the body, as a JSON object, and not in the query.")
	case len(bytes.TrimSpace(body)) == 0:
		return rawjson.NoArguments(), nil
	}
	args, err := rawjson.ParseArguments(body)
	if err != nil {
		return args, frontend.Unreadable(err)
	}
	return args, nil
}
