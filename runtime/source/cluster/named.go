package cluster

import (
	"context"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/policy"
)

// firstReadWait is the longest that an edit waits for a Secret or ConfigMap that it newly names.
const firstReadWait = 2 * time.Second

// named follows each object that a resource names with a watch of its own, so the gateway holds
// no other. Its Role also lists Secrets by name. Only Run's goroutine uses it.
type named[T metav1.Object] struct {
	kind     query // without a name
	trim     func(T) (T, bool)
	signals  *signals
	pace     *pace
	followed map[string]*followed[T]
	running  sync.WaitGroup
}

type followed[T metav1.Object] struct {
	mirror    *mirror[T]
	watcher   *watcher
	waitUntil time.Time
	stop      context.CancelFunc
}

func newNamed[T metav1.Object](kind query, signals *signals, trim func(T) (T, bool)) *named[T] {
	return &named[T]{kind: kind, trim: trim, signals: signals, pace: newPace(), followed: map[string]*followed[T]{}}
}

// follow starts a watch for each name that has none.
func (n *named[T]) follow(ctx context.Context, names []string) {
	for _, name := range names {
		if n.followed[name] != nil {
			continue
		}
		ctx, stop := context.WithCancel(ctx)
		object := &followed[T]{mirror: newMirror(n.signals, n.trim), waitUntil: time.Now().Add(firstReadWait), stop: stop}
		byName := n.kind
		byName.name = name
		object.watcher = object.mirror.watcher(byName)
		object.watcher.pace = n.pace
		n.followed[name] = object

		n.running.Go(func() { object.watcher.run(ctx) })
		time.AfterFunc(firstReadWait, func() {
			if !object.watcher.answered() {
				n.signals.objectsChanged() // the edits that waited for it go out now
			}
		})
	}
}

// keepOnly ends all other watches.
func (n *named[T]) keepOnly(names []string) {
	keep := sets.New(names...)
	for name, object := range n.followed {
		if !keep.Has(name) {
			object.stop()
			delete(n.followed, name)
			n.signals.contactChanged()
		}
	}
}

func (n *named[T]) watchers() []*watcher {
	watchers := make([]*watcher, 0, len(n.followed))
	for _, object := range n.followed {
		watchers = append(watchers, object.watcher)
	}
	return watchers
}

// awaited returns the names whose first read is under way, and still worth waiting for.
func (n *named[T]) awaited() sets.Set[string] {
	names, now := sets.New[string](), time.Now()
	for name, object := range n.followed {
		if !object.watcher.answered() && now.Before(object.waitUntil) {
			names.Insert(name)
		}
	}
	return names
}

// list returns those of the objects that exist.
func (n *named[T]) list() (objects []T) {
	for _, object := range n.followed {
		objects = append(objects, object.mirror.list()...)
	}
	return objects
}

// deferEdits puts back the published form of each resource that names an awaited
// Secret or ConfigMap, so that it keeps working until that is read. Nothing else waits.
func deferEdits(next *policy.Resources, published policy.Resources, secrets, configMaps sets.Set[string]) {
	waits := func(alone policy.Resources) bool {
		return secrets.HasAny(alone.SecretNames()...) || configMaps.HasAny(alone.ConfigMapNames()...)
	}
	next.Servers = keepPublished(next.Servers, published.Servers, func(server *v1alpha1.McpServer) bool {
		return waits(policy.Resources{Servers: []*v1alpha1.McpServer{server}})
	})
	next.Profiles = keepPublished(next.Profiles, published.Profiles, func(profile *v1alpha1.ModelProfile) bool {
		return waits(policy.Resources{Profiles: []*v1alpha1.ModelProfile{profile}})
	})
	next.Agents = keepPublished(next.Agents, published.Agents, func(agent *v1alpha1.Agent) bool {
		return !agent.Spec.Disabled && waits(policy.Resources{Agents: []*v1alpha1.Agent{agent}})
	})
}

func keepPublished[T metav1.Object](next, published []T, waits func(T) bool) []T {
	next = slices.Clone(next)
	for i, object := range next {
		if j, found := search(published, object.GetName()); found && published[j].GetUID() == object.GetUID() && waits(object) {
			next[i] = published[j]
		}
	}
	return next
}

// pace spares the API server when a tenant names many Secrets.
type pace struct {
	slots    chan struct{}           // requests under way
	refusals flowcontrol.RateLimiter // retries of refused Secrets, which may go on for ever
}

func newPace() *pace {
	return &pace{slots: make(chan struct{}, 16), refusals: flowcontrol.NewTokenBucketRateLimiter(25, 25)}
}

// takeSlot waits for a turn to send a request. A nil pace never waits.
func (p *pace) takeSlot() (release func()) {
	if p == nil {
		return func() {}
	}
	p.slots <- struct{}{}
	return func() { <-p.slots }
}

func (p *pace) waitAfterRefusal(ctx context.Context) {
	_ = p.refusals.Wait(ctx) // it fails only when ctx ends
}
