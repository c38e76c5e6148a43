// Package gatewaytest runs a real gateway on loopback, for tests that use it as a client would.
package gatewaytest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"

	"github.com/grantway/grantway/runtime/audit"
	"github.com/grantway/grantway/runtime/gateway"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/test/must"
)

const adminToken = "admin-token-of-a-test"

// T is the part of testing.TB that property tests have too.
type T = must.T

// Gateway is a running gateway of the tenant acme.
type Gateway struct {
	URL, OpsURL string
	Options     gateway.Options
	// Output has the log, and whatever went to standard output.
	Output *Output
	// Stop shuts the gateway down gracefully. The end of the test does so too.
	Stop func()

	source *source
	serial int
}

// Start runs a gateway with these manifests, and waits until it has checked every server.
func Start(t testing.TB, manifests string, adjust ...func(*gateway.Options)) *Gateway {
	t.Helper()
	g := Launch(t, Parse(t, manifests), adjust...)
	g.Apply(t, manifests)
	return g
}

// Launch runs a gateway, and waits only until it serves.
func Launch(t testing.TB, resources policy.Resources, adjust ...func(*gateway.Options)) *Gateway {
	t.Helper()
	g := &Gateway{Output: &Output{}, source: &source{updates: make(chan policy.Resources, 1)}}
	ready := make(chan struct{})
	g.Options = gateway.Options{
		Tenant: "acme", Source: g.source, Listener: listen(t), OpsListener: listen(t),
		DataDir: t.TempDir(), AdminTokenFile: filepath.Join(t.TempDir(), "token"),
		Log: funcr.New(func(_, line string) { _, _ = fmt.Fprintln(g.Output, line) }, funcr.Options{}), Stdout: g.Output,
		OnReady: func() { close(ready) },
	}
	for _, change := range adjust {
		change(&g.Options)
	}
	if err := os.WriteFile(g.Options.AdminTokenFile, []byte(adminToken), 0o600); err != nil {
		t.Fatal(err)
	}
	g.URL, g.OpsURL = gateway.LocalURL(g.Options.Listener), gateway.LocalURL(g.Options.OpsListener)

	ctx, cancel := context.WithCancel(context.WithoutCancel(t.Context()))
	done := make(chan error, 1)
	go func() { done <- gateway.Run(ctx, g.Options) }()
	g.source.updates <- resources
	select {
	case <-ready:
	case err := <-done:
		cancel()
		t.Fatalf("the gateway did not start: %v", err)
	}
	g.Stop = sync.OnceFunc(func() {
		client.CloseIdleConnections()
		cancel()
		if err := <-done; err != nil {
			t.Errorf("the gateway stopped with: %v", err)
		}
	})
	t.Cleanup(func() {
		if g.Stop(); t.Failed() {
			t.Logf("the gateway's log starts:\n%.2000s", g.Output)
		}
	})
	return g
}

// SameData starts a gateway on this one's store.
func (g *Gateway) SameData(options *gateway.Options) {
	options.DataDir, options.Database = g.Options.DataDir, g.Options.Database
}

// OnDatabase starts a gateway whose store is in PostgreSQL.
func OnDatabase(url string) func(*gateway.Options) {
	return func(options *gateway.Options) { options.Database = func() (string, error) { return url, nil } }
}

func listen(t testing.TB) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return listener
}

// Apply replaces all resources, and waits until they are in force and every server has been checked.
func (g *Gateway) Apply(t T, manifests string) {
	t.Helper()
	g.ApplyResources(t, Parse(t, manifests))
}

// ApplyResources is Apply for resources that a test has built.
func (g *Gateway) ApplyResources(t T, resources policy.Resources) {
	t.Helper()
	g.Publish(t, resources)
	snapshot, _ := new(policy.Compiler).Compile(resources, nil, time.Now())
	must.Eventually(t, "every server is checked", func() bool {
		catalog := g.Observations(t).Catalog
		for _, server := range snapshot.Servers {
			if server.Source != nil && !catalog[server.Name].Checked {
				return false
			}
		}
		return true
	})
	g.Publish(t, resources)
}

// Publish replaces all resources, and waits only until they are in force.
func (g *Gateway) Publish(t T, resources policy.Resources) {
	t.Helper()
	// A preflight shows when an origin is allowed, and uses no limit and leaves no record.
	g.serial++
	marker := fmt.Sprintf("http://serial-%d.test", g.serial)
	resources.Tenant = resources.Tenant.DeepCopy()
	resources.Tenant.Spec.AllowedOrigins = append(resources.Tenant.Spec.AllowedOrigins, marker)
	g.source.updates <- resources
	must.Eventually(t, "the resources are in force", func() bool {
		return g.As("").With("Origin", marker).Do(t, http.MethodOptions, "/mcp", "").Status == http.StatusNoContent
	})
}

// LoseContact has the source report that it has been cut off since a time, or with zero that it is back.
func (g *Gateway) LoseContact(since time.Time) { g.source.lost.Store(&since) }

// Observations returns what the operator would be told.
func (g *Gateway) Observations(t T) (observations policy.Observations) {
	t.Helper()
	g.admin(t, "/admin/observations", &observations)
	return observations
}

// Audit returns the audit log, oldest first.
func (g *Gateway) Audit(t T) (records []audit.Record) {
	t.Helper()
	g.admin(t, "/admin/audit?"+audit.Filter{Limit: audit.MaxLimit}.Query().Encode(), &records)
	return records
}

// Admin calls one of the admin routes.
func (g *Gateway) Admin(t T, method, path string) Reply {
	t.Helper()
	return Client{URL: g.OpsURL}.With("Authorization", "Bearer "+adminToken).Do(t, method, path, "")
}

func (g *Gateway) admin(t T, path string, into any) {
	t.Helper()
	reply := g.Admin(t, http.MethodGet, path)
	if err := json.Unmarshal([]byte(reply.Body), into); err != nil {
		t.Fatalf("GET %s: %v: %s", path, err, reply)
	}
}

type source struct {
	updates chan policy.Resources
	lost    atomic.Pointer[time.Time]
}

func (s *source) Run(ctx context.Context, publish func(policy.Resources)) error {
	for {
		select {
		case resources := <-s.updates:
			publish(resources)
		case <-ctx.Done():
			return nil
		}
	}
}

func (s *source) LostContact() time.Time {
	if since := s.lost.Load(); since != nil {
		return *since
	}
	return time.Time{}
}

// Output collects text from several goroutines.
type Output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}
