// Package observe asks each gateway for what only it can know, such as whether
// its servers answer. Each has its own goroutine, so a slow one delays no other.
package observe

import (
	"context"
	"reflect"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/wake"
)

// After any change a gateway is asked at once, and then at doubling intervals.
const (
	firstInterval = 250 * time.Millisecond
	lastInterval  = 30 * time.Second
)

// Target is the gateway of one namespace. A change to any field has it asked again at once.
type Target struct {
	// PodIP is empty while no pod is Ready.
	PodIP string
	// AdminSecret is the UID of the Secret that holds the pod's token.
	AdminSecret types.UID
	// Inputs is a digest of whatever may change the gateway's answer.
	Inputs string
}

// Poller keeps a View of each gateway that it follows.
type Poller struct {
	Ask AskFunc
	// AdminToken reads the token of a namespace's gateway.
	AdminToken func(ctx context.Context, namespace string) (string, error)
	// Changed is called when a namespace has a new View.
	Changed func(namespace string)

	mu    sync.Mutex // guards polls, and each one's target, view and known
	polls map[string]*poll
}

type poll struct {
	stop       context.CancelFunc
	retargeted chan struct{}

	target Target
	view   View
	known  bool
}

// Follow starts or keeps polling a namespace's gateway, until Forget or the end
// of lifetime. Known is false if a running gateway has yet to be asked for the first time.
func (p *Poller) Follow(lifetime context.Context, namespace string, target Target) (view View, known bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	current := p.polls[namespace]
	switch {
	case current == nil:
		ctx, stop := context.WithCancel(lifetime)
		current = &poll{stop: stop, retargeted: make(chan struct{}, 1), target: target, known: target.PodIP == ""}
		if p.polls == nil {
			p.polls = map[string]*poll{}
		}
		p.polls[namespace] = current
		go p.run(ctx, namespace, current)
	case current.target != target:
		current.target = target
		wake.Up(current.retargeted)
	}
	return current.view, current.known
}

// Forget stops polling a namespace and drops what is known of it.
func (p *Poller) Forget(namespace string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if current := p.polls[namespace]; current != nil {
		current.stop()
		delete(p.polls, namespace)
	}
}

func (p *Poller) run(ctx context.Context, namespace string, current *poll) {
	var (
		remembered memory
		token      credential
	)
	for interval := firstInterval; ; {
		p.mu.Lock()
		target := current.target
		p.mu.Unlock()

		if target.PodIP == "" {
			remembered.absent(time.Now())
		} else if answer, err := p.ask(ctx, namespace, target, &token); err == nil {
			remembered.answered(answer, time.Now())
		} else {
			remembered.failed(time.Now())
			if remembered.failures == failuresToReport {
				log.FromContext(ctx).Error(err, "A gateway does not answer", "namespace", namespace)
			}
		}
		p.publish(namespace, current, remembered.view)

		select {
		case <-ctx.Done():
			return
		case <-current.retargeted:
			interval = firstInterval
		case <-time.After(wait.Jitter(interval, 0.1)):
			interval = min(2*interval, lastInterval)
		}
	}
}

// credential spares a read of the admin Secret, which is immutable, at every poll.
type credential struct {
	secret types.UID
	token  string
}

func (p *Poller) ask(ctx context.Context, namespace string, target Target, held *credential) (policy.Observations, error) {
	if held.secret != target.AdminSecret {
		token, err := p.AdminToken(ctx, namespace)
		if err != nil {
			return policy.Observations{}, err
		}
		*held = credential{target.AdminSecret, token}
	}
	return p.Ask(ctx, target.PodIP, held.token)
}

func (p *Poller) publish(namespace string, current *poll, view View) {
	p.mu.Lock()
	changed := !current.known || !reflect.DeepEqual(current.view, view)
	current.view, current.known = view, true
	p.mu.Unlock()
	if changed {
		p.Changed(namespace)
	}
}
