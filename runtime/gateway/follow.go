package gateway

import (
	"cmp"
	"context"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/call"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/wake"
)

// firstDiscovery is how long the start waits for servers that have never been listed.
// Clients list once when they connect, and should not find the list empty.
const firstDiscovery = 2 * time.Second

func (g *gateway) publish(resources policy.Resources) {
	if resources.Tenant.Spec.URL == "" {
		resources.Tenant = resources.Tenant.WithDefaults(v1alpha1.TenantSpec{URL: LocalURL(g.Listener)})
	}
	g.resources.Store(&resources)
	g.recompile()
}

// recompile never waits. The next compile takes the newest, so a burst costs one.
func (g *gateway) recompile() { wake.Up(g.published) }

// lostContact is the time since which a change, to the resources or in the store, may have been missed, or zero.
func (g *gateway) lostContact() time.Time {
	source, store := g.Source.LostContact(), g.owners.LostContact()
	if source.IsZero() || !store.IsZero() && store.Before(source) {
		return store
	}
	return source
}

// LocalURL is where this machine reaches a listener.
func LocalURL(listener net.Listener) string {
	address := listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		return "http://localhost:" + strconv.Itoa(address.Port)
	}
	return "http://" + address.String()
}

// follow recompiles on every change, and closes synced when there is something to serve.
func (g *gateway) follow(ctx context.Context, synced chan<- struct{}) {
	g.catalog.Restore(ctx)
	var compiler policy.Compiler
	var patience, retry <-chan time.Time
	births := register{store: g.store}
	markSynced := sync.OnceFunc(func() { close(synced) })
	for {
		select {
		case <-ctx.Done():
			return
		case <-patience:
			markSynced()
			continue
		case <-retry:
		case <-g.published:
		case <-g.catalog.Changed():
		}

		if g.resources.Load() == nil {
			continue
		}
		resources, listings := *g.resources.Load(), g.catalog.Listings()
		resources.Issued = g.owners.Issued()
		if !resources.InCluster {
			if err := births.stamp(ctx, &resources); err != nil && ctx.Err() == nil {
				g.Log.Error(err, "New Agents and servers wait for the store")
				if retry = time.After(storeRetry); g.pipeline.State() == nil {
					continue // with none known, there is nothing to serve yet
				}
			}
		}
		snapshot, report := compiler.Compile(resources, listings, time.Now())
		g.guard.Set(snapshot.Settings.Egress)
		g.pipeline.Swap(&call.State{Snapshot: snapshot, Backends: g.catalog.Sync(ctx, snapshot.Servers)})
		g.logChanges(cmp.Or(g.report.Swap(&report), &policy.Report{}), &report)

		if patience == nil {
			patience = time.After(firstDiscovery)
		}
		if allListed(snapshot.Servers, listings) {
			markSynced()
		}
	}
}

func allListed(servers []*policy.Server, listings policy.Catalog) bool {
	for _, server := range servers {
		if listing := listings[server.Name]; server.Source != nil && !listing.Checked && len(listing.Tools) == 0 {
			return false
		}
	}
	return true
}

// observedCatalog adds to the catalog the definitions that the operator is to show, having none itself.
func (g *gateway) observedCatalog() policy.Catalog {
	listings, report := g.catalog.Listings(), cmp.Or(g.report.Load(), &policy.Report{})
	for name, listing := range listings {
		status := cmp.Or(report.Statuses[policy.Ref{Kind: v1alpha1.KindMcpServer, Name: name}], &policy.Status{})
		listing.Excerpts = map[string]string{}
		for _, tool := range status.Withheld {
			if tool.Definition != "" {
				listing.Excerpts[tool.Name] = tool.Definition
			}
		}
		listings[name] = listing
	}
	return listings
}

// logChanges says what a standalone gateway has no status to say: faults, and how its servers fare.
func (g *gateway) logChanges(before, after *policy.Report) {
	for ref, status := range after.Statuses {
		if len(status.Faults) == 0 && (ref.Kind != v1alpha1.KindMcpServer || status.Reason == policy.ReasonPending) {
			continue
		}
		if old := before.Statuses[ref]; old != nil && old.Message == status.Message && slices.Equal(old.Withheld, status.Withheld) {
			continue
		}
		log := g.Log.WithValues("kind", ref.Kind, "name", ref.Name)
		log.Info(status.Message, "reason", status.Reason)
		for _, tool := range status.Withheld {
			details := []any{"tool", tool.Name, "reason", tool.Reason}
			if tool.Digest != "" {
				details = append(details, "digest", tool.Digest, "definition", tool.Definition)
			}
			log.Info("A tool is withheld", details...)
		}
		for _, warning := range status.Warnings {
			log.Info("Warning: " + warning.String())
		}
	}
}
