// Package remote is the gateway's MCP client. It reaches a server of any revision over HTTP.
package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/backend/credentials"
	"github.com/grantway/grantway/runtime/egress"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
	"github.com/grantway/grantway/runtime/upstream"
)

// Server is the backend of a remote source.
type Server struct {
	client      *upstream.Client
	credentials *credentials.Presenter
	target      string
	options     Options
	changed     func()
	lastID      atomic.Int64

	lifetime context.Context
	end      context.CancelFunc

	dialect  once[dialect]
	sessions *sessionPool
	// sessionStore is nil unless sessions are shared with other replicas, among which sourceID names this source.
	sessionStore SessionStore
	sourceID     string
}

var _ backend.Relay = (*Server)(nil)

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
	s := &Server{
		client: upstream.NewClient(endpoint, source, guard), credentials: credentials.New(source, guard), target: endpoint.RequestURI(),
		options: options, changed: func() {}, dialect: newOnce[dialect](),
	}
	s.sourceID = string(rawjson.Marshal([]any{source.Remote.URL, source.Headers, source.OAuth})) // a session belongs to the credentials that opened it
	s.lastID.Store(rand.Int64N(1 << 52))                                                         // replicas that share a session must not share an id
	s.lifetime, s.end = context.WithCancel(context.Background())
	s.sessions = newSessionPool(source.Sessions, s.endSession)
	return s, nil
}

// OnChange implements backend.Relay.
func (s *Server) OnChange(changed func()) { s.changed = changed }

// Close ends the sessions and connections.
func (s *Server) Close() {
	s.end()
	s.sessions.close()
	s.client.Close()
}

// Call runs a tool, or relays another method.
func (s *Server) Call(ctx context.Context, call *backend.Call) (*backend.Result, error) {
	req := &request{method: cmp.Or(call.Method, protocol.MethodCallTool), params: call.Params, call: call}
	if call.Method == "" {
		req.params = append(make(rawjson.Object, 0, 3),
			rawjson.Member{Key: "name", Value: rawjson.String(call.Tool.Name)}, rawjson.Member{Key: "arguments", Value: call.Arguments.Raw})
	}
	result, err := s.do(ctx, req)
	if status := statusOf(err); call.Credentials.ID != "" && (status == http.StatusUnauthorized || status == http.StatusForbidden) {
		return nil, credentials.Refused(&call.Credentials, err)
	}
	if err := checkOutcome(result, err, &call.Client); err != nil {
		return nil, err
	}
	// Some servers write null for what is absent, which strict clients refuse.
	result.Object = slices.DeleteFunc(result.Object, func(m rawjson.Member) bool {
		return m.Value.Kind() == 'n' && (m.Key == "content" || m.Key == "isError" || m.Key == "inputRequests" || m.Key == "description")
	})
	if call.Method == "" && !result.NeedsInput() && result.Get("content").Kind() != '[' {
		result.Set("content", rawjson.Array(nil))
	}
	return result, nil
}

func (s *Server) do(ctx context.Context, req *request) (result *backend.Result, err error) {
	err = s.withLink(ctx, req.call, func(l *link) error {
		s.prepare(ctx, l, req)
		result, err = s.send(ctx, l, req)
		return err
	})
	return result, err
}

// prepare has a caller's own session ready for what its client can take part in.
func (s *Server) prepare(ctx context.Context, l *link, req *request) {
	client := req.client()
	if l.session == "" && !l.overSSE || client.Stream == nil {
		return
	}
	// Many servers ask and log on their own stream, not on the call's.
	if l.holder.Caller != "" && (legacyAbilities(client) != 0 || client.LogLevel != "") {
		s.listen(ctx, l)
	}
	// The level only ever drops, since each client's own is applied as logs pass.
	set, _ := l.logLevel.Load().(string)
	if l.offers.Logging && client.LogLevel != "" && (set == "" || protocol.Severity(client.LogLevel) < protocol.Severity(set)) {
		l.logLevel.Store(client.LogLevel)
		level := rawjson.Object{{Key: "level", Value: rawjson.String(client.LogLevel)}}
		_ = s.command(ctx, l, &request{method: "logging/setLevel", params: level, call: &backend.Call{Identity: *req.identity()}})
	}
}

// withLink calls use with the link for a call, which is nil for the gateway's own. It does so a second
// time only if the server turned the first request away unread, because it has restarted or been replaced.
func (s *Server) withLink(ctx context.Context, call *backend.Call, use func(*link) error) error {
	err := s.attempt(ctx, call, use)
	if turnedAway(err) {
		err = s.attempt(ctx, call, use)
	}
	return err
}

func (s *Server) attempt(ctx context.Context, call *backend.Call, use func(*link) error) error {
	spoken, err := s.dialect.get(ctx, s.negotiate)
	if err != nil {
		return notRun(err)
	}
	// What a legacy server says unasked comes on a link's own stream, so other credentials need another link.
	if spoken.shared != nil && (call == nil || call.Credentials.ID == "" || protocol.Modern(spoken.shared.revision)) {
		if err = use(spoken.shared); turnedAway(err) {
			s.renegotiate(spoken)
		}
		return err
	}

	session, err := s.sessions.acquire(call)
	if err != nil {
		return err
	}
	defer s.sessions.release(session)
	l, err := session.link.get(ctx, func(ctx context.Context) (*link, error) { return s.open(ctx, spoken, session, call) })
	if err != nil {
		if wrongTransport(err) {
			s.renegotiate(spoken)
		}
		return notRun(err)
	}
	s.renew(l)
	l.noteSubject(call)
	if err = use(l); turnedAway(err) {
		session.stale.Store(l.state)
		session.link.forget(l)
		l.end()
	}
	return err
}

// notRun marks a failure from before the request went out. A JSON-RPC error
// then belongs to the handshake, and must not pass for the tool's own.
func notRun(err error) error {
	if own := asRPCError(err); own != nil {
		err = fmt.Errorf("the server refused to initialize, with JSON-RPC error %d", own.Code)
	}
	if errors.Is(err, backend.ErrNotRun) {
		return err
	}
	return fmt.Errorf("%w: %w", backend.ErrNotRun, err)
}

func asRPCError(err error) *protocol.Error {
	own, _ := errors.AsType[*protocol.Error](err)
	return own
}
