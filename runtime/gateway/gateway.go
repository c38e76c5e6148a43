// Package gateway puts the parts of one tenant's gateway together, and runs them.
package gateway

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/grantway/grantway/runtime/audit"
	"github.com/grantway/grantway/runtime/auth"
	"github.com/grantway/grantway/runtime/call"
	"github.com/grantway/grantway/runtime/catalog"
	"github.com/grantway/grantway/runtime/delegation"
	"github.com/grantway/grantway/runtime/egress"
	"github.com/grantway/grantway/runtime/frontend/mcp"
	"github.com/grantway/grantway/runtime/limit"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/seal"
	"github.com/grantway/grantway/runtime/store"
)

// Version is the release.
var Version = protocol.Version

// Source delivers a tenant's resources.
type Source interface {
	// Run calls publish with all of them after the first full sync and after each change, until ctx ends.
	Run(ctx context.Context, publish func(policy.Resources)) error
	// LostContact returns the time since which changes may have been missed, or zero. It must be cheap.
	LostContact() time.Time
}

// Options are a gateway's surroundings.
type Options struct {
	Tenant string
	Source Source
	// Reviewer vouches for ServiceAccounts' tokens. It is nil outside a cluster.
	Reviewer auth.Reviewer
	// Listener is the public port. OpsListener, which may be nil, has probes, metrics and admin routes.
	Listener, OpsListener net.Listener
	DataDir               string
	// Database, if set, returns the URL of the PostgreSQL store.
	Database func() (string, error)
	// RememberDatabase keeps that URL in the data folder, for the commands that are given only the folder.
	RememberDatabase bool
	TrustedProxies   []netip.Prefix
	AdminTokenFile   string
	// KeyFile holds the key that owners' credentials are stored under. Default: one that is made in DataDir.
	KeyFile string

	Log logr.Logger
	// Stdout takes the audit records that the store does not.
	Stdout io.Writer
	// OnReady, if set, is called when the gateway starts to serve.
	OnReady func()
}

type gateway struct {
	Options
	store    *store.Store
	catalog  *catalog.Catalog
	pipeline *call.Pipeline
	owners   *delegation.Service
	auth     *auth.Verifier
	sealer   *seal.Sealer
	vault    *seal.Sealer
	guard    egress.Guard
	registry *prometheus.Registry

	resources atomic.Pointer[policy.Resources]
	report    atomic.Pointer[policy.Report]
	published chan struct{}
	ready     atomic.Bool
}

// Run serves until ctx ends. It then lets calls finish, and writes every audit record before it returns.
func Run(ctx context.Context, options Options) (err error) {
	defer func() {
		_ = options.Listener.Close()
		if options.OpsListener != nil {
			_ = options.OpsListener.Close()
		}
	}()
	// What a call needs must outlive ctx, since calls go on while the gateway drains.
	lasting := context.WithoutCancel(ctx)

	g := &gateway{Options: options, published: make(chan struct{}, 1)}
	if g.store, err = store.Open(ctx, store.Location{Dir: g.DataDir, Database: g.Database, Remember: g.RememberDatabase}, g.Tenant); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, g.store.Close()) }()
	g.catalog = catalog.New(g.openBackend, g.store, g.Log)
	defer g.catalog.Close()

	key, err := g.store.Key(lasting, "seal", seal.KeySize)
	if err != nil {
		return err
	}
	if g.sealer, err = seal.New(key); err != nil {
		return err
	}
	if g.vault, err = g.openVault(); err != nil {
		return err
	}
	g.owners, err = delegation.New(lasting, delegation.Parts{
		Store: g.store, Vault: g.vault, State: func() *call.State { return g.pipeline.State() }, Changed: g.recompile, Log: g.Log,
	})
	if err != nil {
		return err
	}
	metrics, stopTelemetry, err := g.startTelemetry(lasting)
	if err != nil {
		return err
	}
	defer stopTelemetry()
	lifetime, abortCalls := context.WithCancel(lasting)
	g.auth = auth.New(g.guard.Dial, g.Reviewer, g.Log)
	g.pipeline = call.New(call.Parts{
		Auth: g.auth, Limiter: limit.New(g.store), Audit: audit.NewLog(g.store, g.Stdout, g.Log), Store: g.store, Sealer: g.sealer,
		Metrics: metrics, Log: g.Log, Lifetime: lifetime, LostContact: g.lostContact,
	})
	defer func() { err = errors.Join(err, g.pipeline.Limiter.Close()) }()
	defer g.pipeline.Wait()
	defer abortCalls()

	var workers sync.WaitGroup
	defer workers.Wait()
	background, stopBackground := context.WithCancel(lasting)
	defer stopBackground()
	serving, stopServing := context.WithCancel(ctx)
	defer stopServing()

	sourceErr, synced := make(chan error, 1), make(chan struct{})
	workers.Go(func() {
		sourceErr <- g.Source.Run(background, g.publish)
		stopServing() // a gateway that can't hear of revocations must not go on
	})
	workers.Go(func() { g.follow(background, synced) })
	workers.Go(func() { g.pipeline.Audit.Run(background) })
	workers.Go(func() { g.owners.Run(background) })
	workers.Go(func() { g.keepUp(background, synced) })
	workers.Go(func() { paceCollector(background) })

	endpoint := mcp.New(serving, g.sealer)
	if g.store.Shared() {
		endpoint.Broadcast = g.store.Broadcast
		workers.Go(func() { g.hearReplicas(background, endpoint.Hear) })
	}

	err = g.serve(serving, synced, endpoint, abortCalls)
	select {
	case failure := <-sourceErr:
		return errors.Join(err, failure)
	default:
		return err
	}
}
