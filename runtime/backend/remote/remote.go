// Package remote reaches an MCP server of either era over Streamable HTTP.
package remote

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync/atomic"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/egress"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
	"github.com/grantway/grantway/runtime/upstream"
)

// Server is the backend of a remote source.
type Server struct {
	client  *upstream.Client
	target  string
	options Options
	lastID  atomic.Int64

	dialect  once[dialect]
	sessions *sessionPool
}

// Options are for a server that Grantway runs itself.
type Options struct {
	// Decorate adds headers to each request. The identity is zero when the gateway asks for itself.
	Decorate func(*upstream.Exchange, *backend.Identity)
	// NoRoots keeps a client's roots from the server, which could take them for leave to read its own files.
	NoRoots bool
}

// New returns the backend of a source whose Remote is set.
func New(source *policy.Source, guard *egress.Guard, options Options) (*Server, error) {
	endpoint, err := url.Parse(source.Remote.URL)
	if err != nil {
		return nil, errors.New("spec.remote.url is malformed")
	}
	s := &Server{options: options, client: upstream.NewClient(endpoint, source, guard), target: endpoint.RequestURI(), dialect: newOnce[dialect]()}
	s.sessions = newSessionPool(source.Sessions, s.endSession)
	return s, nil
}

// Close ends the sessions and connections.
func (s *Server) Close() {
	s.sessions.close()
	s.client.Close()
}

// Call runs a tool.
func (s *Server) Call(ctx context.Context, call *backend.Call) (*backend.Result, error) {
	result, err := s.do(ctx, &request{
		method: "tools/call",
		params: rawjson.Object{{Key: "name", Value: rawjson.String(call.Tool.Name)}, {Key: "arguments", Value: call.Arguments.Raw}},
		call:   call,
	})
	if err != nil {
		return nil, err
	}
	if kind := result.Text("resultType"); kind != "" && kind != "complete" {
		result.Release()
		return nil, fault.New(fault.UpstreamUnavailable, "The tool answered with a result of type %.40q, which the gateway does not relay.", kind)
	}
	// Some servers write null for what is absent, which strict clients refuse.
	if result.Get("isError").Kind() == 'n' {
		result.Delete("isError")
	}
	if result.Get("content").Kind() != '[' {
		result.Set("content", rawjson.Array(nil))
	}
	return result, nil
}

// do sends a request in the server's dialect. It sends it a second time only if the
// server turned the first away unread, because it has restarted or been replaced.
func (s *Server) do(ctx context.Context, req *request) (*backend.Result, error) {
	result, err := s.attempt(ctx, req)
	if turnedAway(err) {
		result, err = s.attempt(ctx, req)
	}
	return result, err
}

func (s *Server) attempt(ctx context.Context, req *request) (*backend.Result, error) {
	spoken, err := s.dialect.get(ctx, s.negotiate)
	if err != nil {
		return nil, notRun(err)
	}
	if !spoken.stateful {
		result, err := s.send(ctx, link{revision: spoken.revision}, req)
		if turnedAway(err) {
			s.dialect.forget(spoken)
		}
		return result, err
	}

	session, err := s.sessions.acquire(req.identity())
	if err != nil {
		return nil, err
	}
	defer s.sessions.release(session)
	open, err := session.link.get(ctx, func(ctx context.Context) (*link, error) { return s.initialize(ctx, req.identity()) })
	if err != nil {
		if turnedAway(err) {
			s.dialect.forget(spoken)
		}
		return nil, notRun(err)
	}
	result, err := s.send(ctx, *open, req)
	if turnedAway(err) {
		session.link.forget(open)
	}
	return result, err
}

// notRun marks a failure from before the request went out. A JSON-RPC error
// then belongs to the handshake, and must not pass for the tool's own.
func notRun(err error) error {
	if rpcErr, ok := errors.AsType[*protocol.Error](err); ok {
		err = fmt.Errorf("the server refused to initialize, with JSON-RPC error %d", rpcErr.Code)
	}
	if errors.Is(err, backend.ErrNotRun) {
		return err
	}
	return fmt.Errorf("%w: %w", backend.ErrNotRun, err)
}
