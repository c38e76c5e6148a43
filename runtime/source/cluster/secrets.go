package cluster

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/policy"
)

// firstReadWait is the longest that an edit waits for a Secret that it newly names.
const firstReadWait = 2 * time.Second

// secrets follows each named Secret with a watch of its own, because the gateway's
// Role lists Secrets by name. Only Run's goroutine uses it.
type secrets struct {
	client    rest.Interface
	namespace string
	signals   *signals
	pace      *pace
	followed  map[string]*followedSecret
	running   sync.WaitGroup
}

type followedSecret struct {
	mirror    *mirror[*corev1.Secret]
	watcher   *watcher
	waitUntil time.Time
	stop      context.CancelFunc
}

func newSecrets(client rest.Interface, namespace string, signals *signals) *secrets {
	return &secrets{client: client, namespace: namespace, signals: signals, pace: newPace(), followed: map[string]*followedSecret{}}
}

// follow starts a watch for each name that has none.
func (s *secrets) follow(ctx context.Context, names []string) {
	for _, name := range names {
		if s.followed[name] != nil {
			continue
		}
		ctx, stop := context.WithCancel(ctx)
		secret := &followedSecret{mirror: newMirror(s.signals, trimSecret), waitUntil: time.Now().Add(firstReadWait), stop: stop}
		secret.watcher = secret.mirror.watcher(query{client: s.client, resource: "secrets", namespace: s.namespace, name: name})
		secret.watcher.secretPace = s.pace
		s.followed[name] = secret

		s.running.Go(func() { secret.watcher.run(ctx) })
		time.AfterFunc(firstReadWait, func() {
			if !secret.watcher.answered() {
				s.signals.objectsChanged() // the edits that waited for it go out now
			}
		})
	}
}

// keepOnly ends the watches of all other Secrets.
func (s *secrets) keepOnly(names []string) {
	keep := sets.New(names...)
	for name, secret := range s.followed {
		if !keep.Has(name) {
			secret.stop()
			delete(s.followed, name)
			s.signals.contactChanged()
		}
	}
}

func (s *secrets) watchers() []*watcher {
	watchers := make([]*watcher, 0, len(s.followed))
	for _, secret := range s.followed {
		watchers = append(watchers, secret.watcher)
	}
	return watchers
}

// awaited returns the Secrets whose first read is under way, and still worth waiting for.
func (s *secrets) awaited() sets.Set[string] {
	names, now := sets.New[string](), time.Now()
	for name, secret := range s.followed {
		if !secret.watcher.answered() && now.Before(secret.waitUntil) {
			names.Insert(name)
		}
	}
	return names
}

// allowed returns the data of the Secrets that the tenant's resources may use.
func (s *secrets) allowed(tenant *v1alpha1.Tenant) map[string]map[string][]byte {
	data := make(map[string]map[string][]byte, len(s.followed))
	for name, followed := range s.followed {
		for _, secret := range followed.mirror.list() {
			if policy.SecretAllowed(tenant, name, secret.Labels) {
				data[name] = secret.Data
			}
		}
	}
	return data
}

// deferEdits puts back the published form of each resource that names an awaited
// Secret, so that it keeps working until the Secret is read. Nothing else waits.
func deferEdits(next *policy.Resources, published policy.Resources, awaited sets.Set[string]) {
	waits := func(alone policy.Resources) bool { return awaited.HasAny(alone.SecretNames()...) }
	next.Servers = keepPublished(next.Servers, published.Servers, func(server *v1alpha1.McpServer) bool {
		return waits(policy.Resources{Servers: []*v1alpha1.McpServer{server}})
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
