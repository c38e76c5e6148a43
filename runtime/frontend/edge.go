// Package frontend is the gateway's public HTTP edge: what happens to every
// request before MCP or REST, the packages below it, translate it into a call.
package frontend

import (
	"cmp"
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
	// Dashboard is the one of Others that people use. It takes no token, and its forms are not calls.
	Dashboard Interface
	// Loopback says that only this machine can connect, and turns Host checks on.
	Loopback       bool
	TrustedProxies []netip.Prefix

	lastUntrustedForward atomic.Int64
	memory               memory
	brake                brake
}

func (e *Edge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	settings := &e.Pipeline.State().Settings
	target, takesTokens := e.interfaceFor(r, settings)
	var inQuery []string
	var err error
	if takesTokens {
		inQuery, err = takeQueryTokens(r, settings, target == e.MCP)
	}

	x := &Exchange{Request: e.Pipeline.Begin(tokenOf(r.Header, inQuery), e.clientAddress(r)), HTTP: r, Writer: w, memory: &e.memory, brake: &e.brake}
	defer x.release()
	w.Header()["X-Request-Id"] = []string{x.ID}
	x.Via, x.Traceparent, x.Turn = target.Name(), x.Header("Traceparent"), &x.turn

	if err := cmp.Or(e.checkOrigin(x), err); err != nil {
		if r.Method == http.MethodPost && takesTokens { // a dashboard's form is no call
			x.Refuse(policy.Target{}, fault.From(err).Code)
		}
		target.Fail(x, err)
		return
	}
	if !answerPreflight(x) {
		target.Serve(x)
	}
}

func (e *Edge) interfaceFor(r *http.Request, settings *policy.Settings) (target Interface, takesTokens bool) {
	path := strings.TrimSuffix(r.URL.Path, "/")
	if slices.Contains(settings.MCPPaths, path) {
		return e.MCP, true
	}
	for root, other := range e.Others {
		if Under(path, root) {
			return other, other != e.Dashboard
		}
	}
	return e.REST, true
}

// Under reports whether a path is root, or below it.
func Under(path, root string) bool {
	rest, ok := strings.CutPrefix(path, root)
	return ok && (rest == "" || rest[0] == '/')
}
