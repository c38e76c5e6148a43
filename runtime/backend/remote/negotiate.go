package remote

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
)

// everyAbility is declared when the gateway lists, since some servers show a tool only to a client that can serve it.
const everyAbility = protocol.Sampling | protocol.ElicitationForm

// dialect is how one server wants to be spoken to.
type dialect struct {
	// shared is the link of a server that has no sessions, and otherwise nil.
	shared  *link
	overSSE bool
}

// negotiate finds the server's era and transport. It probes with server/discover,
// because a lax legacy server would run a modern call.
func (s *Server) negotiate(ctx context.Context) (*dialect, error) {
	modern, err := s.probe(ctx)
	if statusOf(err) == http.StatusInternalServerError {
		// Some legacy servers fail on any method that they don't know. If it
		// happens twice, a handshake that works is the better evidence.
		if modern, err = s.probe(ctx); statusOf(err) == http.StatusInternalServerError {
			err = nil
		}
	}
	if err != nil || modern != nil {
		return &dialect{shared: modern}, err
	}

	l, err := s.initialize(ctx, false, &backend.Identity{}, everyAbility)
	if wrongTransport(err) {
		// If this fails as the first did, the first says more about a wrong URL.
		if older, sseErr := s.initialize(ctx, true, &backend.Identity{}, everyAbility); statusOf(sseErr) == 0 && !errors.Is(sseErr, errNotSSE) {
			l, err = older, sseErr
		}
	}
	if err != nil {
		return nil, err
	}
	if l.session == "" && !l.overSSE {
		return &dialect{shared: l}, nil
	}
	if s.sessionStore != nil && s.sessions.shared && !l.overSSE {
		go s.endSession(l) // the one that all share is found through the store
	} else {
		s.sessions.adopt(l)
	}
	return &dialect{overSSE: l.overSSE}, nil
}

func (s *Server) renegotiate(stale *dialect) {
	s.dialect.forget(stale)
	if stale.shared != nil {
		stale.shared.end()
	}
}

func wrongTransport(err error) bool {
	return mayBeGone(statusOf(err)) || statusOf(err) == http.StatusMethodNotAllowed
}

// probe returns a link if the server is modern. It fails only for an answer that says nothing about the era.
func (s *Server) probe(ctx context.Context) (*link, error) {
	l := s.newLink(protocol.Rev20260728, &backend.Identity{})
	result, err := s.send(ctx, l, &request{method: "server/discover"})
	if err == nil {
		defer result.Release()
		l.offers = protocol.ParseOffers(result.Object.Object("capabilities"))
		if slices.ContainsFunc(result.Array("supportedVersions"), func(v jsontext.Value) bool { return rawjson.Text(v) == l.revision }) {
			return l, nil
		}
	}
	l.end()
	switch status := statusOf(err); {
	case status == http.StatusUnauthorized, status == http.StatusForbidden, status == http.StatusTooManyRequests, status >= 500:
		return nil, err
	case status != 0, asRPCError(err) != nil, errors.Is(err, protocol.ErrNotJSONRPC):
		return nil, nil
	default:
		return nil, err
	}
}

// initialize does the legacy handshake, and accepts whichever legacy revision the server names.
func (s *Server) initialize(ctx context.Context, overSSE bool, holder *backend.Identity, abilities protocol.Abilities) (_ *link, err error) {
	l := s.newLink("", holder)
	defer func() {
		if err != nil {
			go s.endSession(l)
		}
	}()
	if overSSE {
		if err := s.connectSSE(ctx, l); err != nil {
			return nil, err
		}
	}

	hello := &request{method: "initialize", call: &backend.Call{Identity: *holder}, params: rawjson.Object{
		{Key: "protocolVersion", Value: rawjson.String(protocol.Rev20251125)},
		{Key: "capabilities", Value: abilities.JSON()},
		{Key: "clientInfo", Value: protocol.Implementation},
	}}
	result, err := s.send(ctx, l, hello)
	if err != nil {
		return nil, err
	}
	defer result.Release()

	revision := result.Text("protocolVersion")
	l.revision, l.session, l.offers = revision, hello.offeredSession, protocol.ParseOffers(result.Object.Object("capabilities"))
	if revision != protocol.Rev20241105 && (protocol.Modern(revision) || !slices.Contains(protocol.Revisions, revision)) {
		return nil, fmt.Errorf("the server speaks the unknown revision %.40q", revision)
	}
	if revision == protocol.Rev20241105 {
		l.offers.Completions = l.offers.Prompts || l.offers.Resources // it had the method, and no capability for it
	}
	l.greeted.Store(true)
	return l, s.tell(ctx, l, holder, &protocol.Message{Method: "notifications/initialized"})
}
