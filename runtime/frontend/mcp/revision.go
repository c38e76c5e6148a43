package mcp

import (
	"net/http"
	"slices"

	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/frontend"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
)

// revisionOf returns the revision that a message is sent under, having checked what that revision demands of it.
func revisionOf(x *frontend.Exchange, m *message) (string, error) {
	served, header := x.State.Settings.Revisions, x.Header(protocol.HeaderVersion)
	if m.meta.Get(protocol.MetaVersion) != nil || protocol.Modern(header) && slices.Contains(served, header) {
		return m.meta.Text(protocol.MetaVersion), checkModern(x, m, header)
	}

	legacy := slices.DeleteFunc(append(make([]string, 0, 4), served...), protocol.Modern)
	requested := header
	if m.method == "initialize" {
		requested = m.params.Text("protocolVersion")
	}
	switch {
	case slices.Contains(legacy, requested):
		return requested, nil
	case len(legacy) > 0 && m.method == "initialize":
		return legacy[0], nil
	case len(legacy) > 0 && header == "":
		return legacy[len(legacy)-1], nil // the header is newer than the oldest revision
	default:
		return "", unsupported(served, requested)
	}
}

func checkModern(x *frontend.Exchange, m *message, header string) error {
	served, version := x.State.Settings.Revisions, m.meta.Text(protocol.MetaVersion)
	switch {
	case version == "":
		return missingMeta(protocol.MetaVersion)
	case header != version:
		return mismatch(protocol.HeaderVersion)
	case !protocol.Modern(version) || !slices.Contains(served, version):
		return unsupported(served, version)
	case m.meta.Get(protocol.MetaCapabilities).Kind() != '{':
		return missingMeta(protocol.MetaCapabilities)
	case x.Header(protocol.HeaderMethod) != m.method:
		return mismatch(protocol.HeaderMethod)
	}
	if name, ok := protocol.DecodeMirror(x.Header(protocol.HeaderName)); m.isCall() && m.method != protocol.MethodComplete && (!ok || name != m.target.Name+m.target.URI) {
		return mismatch(protocol.HeaderName)
	}
	return nil
}

// checkMirrors makes sure that whatever routed on the Mcp-Param headers saw the arguments that will run.
func checkMirrors(x *frontend.Exchange, tool *policy.Tool, args map[string]any) error {
	for _, mirror := range tool.Definition.Mirrors() {
		_, sent := x.HTTP.Header[mirror.Header]
		if _, due := mirror.Value(args); !sent && !due {
			continue
		}
		if text, ok := protocol.DecodeMirror(x.Header(mirror.Header)); !sent || !ok || !mirror.Matches(args, text) {
			return mismatch(mirror.Header)
		}
	}
	return nil
}

func mismatch(header string) error {
	return &rpcError{code: protocol.CodeHeaderMismatch, fault: fault.New(fault.InvalidRequest, "The %s header is missing, malformed or unlike the body.", header)}
}

func missingMeta(key string) error {
	return &rpcError{code: protocol.CodeInvalidParams, fault: fault.New(fault.InvalidRequest, "params._meta needs %q.", key)}
}

func invalidParams(message string) error {
	return &rpcError{code: protocol.CodeInvalidParams, status: http.StatusOK, fault: fault.New(fault.InvalidRequest, "%s", message)}
}

func unsupported(served []string, requested string) error {
	err := &rpcError{code: protocol.CodeUnsupportedVersion, fault: fault.New(fault.InvalidRequest, "The revision %.40q is not served here. Use one of %v.", requested, served)}
	err.data.Set("supported", rawjson.Marshal(served))
	err.data.Set("requested", rawjson.String(requested))
	return err
}

func unknownMethod(method, revision string) error {
	err := &rpcError{code: protocol.CodeMethodNotFound, fault: fault.New(fault.NotFound, "There is no method %.100q here.", method), status: http.StatusOK}
	if protocol.Modern(revision) {
		err.status = http.StatusNotFound
	}
	return err
}
