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

// dialect is how one server wants to be spoken to.
type dialect struct {
	revision string
	// stateful is true if it hands out sessions.
	stateful bool
}

// link is what a request needs from the handshake before it.
type link struct{ revision, session string }

// negotiate finds the server's era. It probes with server/discover, because a lax
// legacy server would run a modern call.
func (s *Server) negotiate(ctx context.Context) (*dialect, error) {
	modern, err := s.speaksModern(ctx)
	if statusOf(err) == http.StatusInternalServerError {
		// Some legacy servers fail on any method that they don't know. If it
		// happens twice, a handshake that works is the better evidence.
		if modern, err = s.speaksModern(ctx); statusOf(err) == http.StatusInternalServerError {
			err = nil
		}
	}
	if err != nil {
		return nil, err
	}
	if modern {
		return &dialect{revision: protocol.Rev20260728}, nil
	}

	open, err := s.initialize(ctx, &backend.Identity{})
	if err != nil {
		return nil, err
	}
	if open.session != "" {
		s.sessions.adopt(open)
	}
	return &dialect{revision: open.revision, stateful: open.session != ""}, nil
}

// speaksModern fails only for an answer that says nothing about the era.
func (s *Server) speaksModern(ctx context.Context) (bool, error) {
	result, err := s.send(ctx, link{revision: protocol.Rev20260728}, &request{method: "server/discover"})
	if err == nil {
		defer result.Release()
		return slices.ContainsFunc(result.Array("supportedVersions"), func(version jsontext.Value) bool {
			return rawjson.Text(version) == protocol.Rev20260728
		}), nil
	}
	_, refused := errors.AsType[*protocol.Error](err)
	switch status := statusOf(err); {
	case status == http.StatusUnauthorized, status == http.StatusForbidden, status == http.StatusTooManyRequests, status >= 500:
		return false, err
	case status != 0, refused, errors.Is(err, protocol.ErrNotJSONRPC):
		return false, nil
	default:
		return false, err
	}
}

// initialize does the legacy handshake, and accepts whichever legacy revision the server names.
func (s *Server) initialize(ctx context.Context, identity *backend.Identity) (*link, error) {
	hello := &request{method: "initialize", call: &backend.Call{Identity: *identity}, params: rawjson.Object{
		{Key: "protocolVersion", Value: rawjson.String(protocol.Rev20251125)},
		{Key: "capabilities", Value: jsontext.Value("{}")},
		{Key: "clientInfo", Value: protocol.Implementation},
	}}
	result, err := s.send(ctx, link{}, hello)
	if err != nil {
		return nil, err
	}
	defer result.Release()

	open := &link{revision: result.Text("protocolVersion"), session: hello.offeredSession}
	if open.revision != protocol.Rev20241105 && (protocol.Modern(open.revision) || !slices.Contains(protocol.Revisions, open.revision)) {
		return nil, fmt.Errorf("the server speaks the unknown revision %.40q", open.revision)
	}
	return open, s.tell(ctx, *open, identity, &protocol.Message{Method: "notifications/initialized"})
}
