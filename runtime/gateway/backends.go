package gateway

import (
	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/backend/hosted"
	"github.com/grantway/grantway/runtime/backend/modeltools"
	"github.com/grantway/grantway/runtime/backend/openapi"
	"github.com/grantway/grantway/runtime/backend/remote"
	"github.com/grantway/grantway/runtime/backend/sqltools"
	"github.com/grantway/grantway/runtime/policy"
)

// stateful is a backend that holds sessions with its server.
type stateful interface {
	ShareSessions(name string, store remote.SessionStore)
}

func (g *gateway) openBackend(server *policy.Server) (backend.Backend, error) {
	opened, err := g.newBackend(server)
	if sessions, ok := opened.(stateful); ok && err == nil && g.store.Shared() {
		sessions.ShareSessions(server.Name, g.store)
	}
	return opened, err
}

// newBackend is the one place that knows every kind of source.
func (g *gateway) newBackend(server *policy.Server) (backend.Backend, error) {
	switch source := server.Source; {
	case source.SQL != nil:
		return sqltools.New(server.Name, source.SQL, g.DataDir, &g.guard)
	case source.Model != nil:
		return modeltools.New(source.Model, &g.guard), nil
	case source.Hosted != nil:
		return hosted.New(server, &g.guard, g.AdminTokenFile, g.Log)
	case source.OpenAPI != nil:
		return openapi.New(source, &g.guard)
	default:
		return remote.New(source, &g.guard, remote.Options{})
	}
}
