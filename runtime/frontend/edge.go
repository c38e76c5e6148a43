// Package frontend is the gateway's public HTTP edge: what happens to every
// request before MCP or REST, the packages below it, translate it into a call.
package frontend

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/grantway/grantway/runtime/call"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
)

// Interface is one way to reach the tools.
type Interface interface {
	// Name is the audit log's "via".
	Name() string
	Serve(*Exchange)
	// Fail answers with an error in the interface's own form.
	Fail(*Exchange, error)
}

// Edge is the handler of the public port.
type Edge struct {
	Pipeline  *call.Pipeline
	MCP, REST Interface
	// Others take the paths under their keys, such as /dashboard.
	Others map[string]Interface
	// Loopback says that only this machine can connect, and turns Host checks on.
	Loopback       bool
	TrustedProxies []netip.Prefix

	lastUntrustedForward atomic.Int64
}

func (e *Edge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := &Exchange{Request: e.Pipeline.Begin(credential(r.Header), e.clientAddress(r)), HTTP: r, Writer: w}
	defer x.release()
	w.Header()["X-Request-Id"] = []string{x.ID}

	target := e.interfaceFor(x)
	x.Via, x.Traceparent = target.Name(), x.Header("Traceparent")

	if err := e.checkOrigin(x); err != nil {
		if r.Method == http.MethodPost {
			x.Refuse(policy.Target{}, fault.OriginForbidden)
		}
		target.Fail(x, err)
		return
	}
	if !answerPreflight(x) {
		target.Serve(x)
	}
}

func (e *Edge) interfaceFor(x *Exchange) Interface {
	path := strings.TrimSuffix(x.HTTP.URL.Path, "/")
	if slices.Contains(x.State.Settings.MCPPaths, path) {
		return e.MCP
	}
	for root, other := range e.Others {
		if Under(path, root) {
			return other
		}
	}
	return e.REST
}

// Under reports whether a path is root, or below it.
func Under(path, root string) bool {
	rest, ok := strings.CutPrefix(path, root)
	return ok && (rest == "" || rest[0] == '/')
}

// credential hashes the request's token. What is there but is no single token
// gets a credential that nobody has, so that it fails and is not anonymous.
func credential(header http.Header) policy.Credential {
	authorization, keys := header["Authorization"], header["X-Api-Key"]
	if len(authorization) == 0 && len(keys) == 0 {
		return policy.Credential{}
	}
	tokens := append(make([]string, 0, 2), keys...)
	for _, value := range authorization {
		if scheme, token, _ := strings.Cut(value, " "); strings.EqualFold(scheme, "Bearer") {
			tokens = append(tokens, strings.TrimSpace(token))
		}
	}
	if tokens = slices.Compact(tokens); len(tokens) != 1 {
		return policy.CredentialOf("")
	}
	return policy.CredentialOf(tokens[0])
}
