package gateway

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/go-logr/logr"

	"github.com/grantway/grantway/runtime/frontend"
	"github.com/grantway/grantway/runtime/frontend/mcp"
	"github.com/grantway/grantway/runtime/frontend/rest"
)

const (
	// Calls get drainTimeout to finish. Those left are cancelled, and get abortTimeout to say so.
	drainTimeout = 17 * time.Second
	abortTimeout = 3 * time.Second

	headerTimeout  = 10 * time.Second
	requestTimeout = time.Minute // for reading only; a call's one deadline is its tool's
	maxHeaderBytes = 64 << 10
	// idleTimeout is longer than ingress controllers', so that they close first and never send into a closing connection.
	idleTimeout = 11 * time.Minute
)

// serve answers probes at once, and the public port from the first sync until ctx ends.
func (g *gateway) serve(ctx context.Context, synced <-chan struct{}, endpoint *mcp.Endpoint, abortCalls func()) error {
	lifetime := g.pipeline.Lifetime
	edge := &frontend.Edge{
		Pipeline: g.pipeline, MCP: endpoint, REST: rest.API{Owners: g.owners, Auth: g.auth},
		Loopback: g.Listener.Addr().(*net.TCPAddr).IP.IsLoopback(), TrustedProxies: g.TrustedProxies,
		Others: map[string]frontend.Interface{},
	}
	g.mountDashboard(edge)
	g.mountAgent(edge)

	failed := make(chan error, 2)
	if g.OpsListener != nil {
		opsServer := g.newServer(lifetime, g.opsRoutes(edge).Handler())
		defer func() { _ = opsServer.Close() }()
		go func() { failed <- opsServer.Serve(g.OpsListener) }()
	}
	select {
	case <-synced:
	case <-ctx.Done():
		return nil
	}

	public := g.newServer(lifetime, edge)
	go func() { failed <- public.Serve(g.Listener) }()
	g.ready.Store(true)
	g.Log.Info("Serving", "tenant", g.Tenant, "url", g.pipeline.State().Settings.URL, "listen", g.Listener.Addr().String())
	if g.OnReady != nil {
		g.OnReady()
	}

	var err error
	select {
	case <-ctx.Done():
	case err = <-failed:
	}
	g.ready.Store(false)
	abort := time.AfterFunc(drainTimeout, abortCalls)
	defer abort.Stop()
	deadline, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout+abortTimeout)
	defer cancel()
	if public.Shutdown(deadline) != nil {
		_ = public.Close() // only clients that have stalled are left
	}
	return err
}

func (g *gateway) newServer(lifetime context.Context, handler http.Handler) *http.Server {
	return &http.Server{
		Handler:           handler,
		BaseContext:       func(net.Listener) context.Context { return lifetime },
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       requestTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(logr.ToSlogHandler(g.Log), slog.LevelError),
	}
}
