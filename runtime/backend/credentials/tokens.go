package credentials

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/utils/lru"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/egress"
	"github.com/grantway/grantway/runtime/policy"
)

const (
	// maxExchanged bounds the exchanged tokens that are kept for one server.
	maxExchanged = 2048
	// failurePause keeps a flood of calls from becoming a flood at a token endpoint that is failing.
	failurePause = time.Second
	// recentTokens is how many are remembered after their use, to be blanked in the replies that are still to come.
	recentTokens = 2
)

// tokens keeps a source's access tokens: the client's own, and one for each JWT that has been exchanged.
type tokens struct {
	*endpoint
	own *keptToken
	// listsByHeader says that, under an exchange, the gateway's own requests have an Authorization header already.
	listsByHeader bool

	mu        sync.Mutex
	exchanged *lru.Cache
}

func newTokens(source *policy.Source, guard *egress.Guard) *tokens {
	t := &tokens{endpoint: newEndpoint(source, guard), exchanged: lru.New(maxExchanged)}
	t.own = &keptToken{fetch: t.clientToken}
	t.listsByHeader = t.Exchange && slices.ContainsFunc(source.Headers, func(h policy.Header) bool { return strings.EqualFold(h.Name, "Authorization") })
	return t
}

// of returns the token for a caller's JWT, or for "" the client's own.
func (t *tokens) of(subject policy.Secret) *keptToken {
	if subject == "" {
		return t.own
	}
	key := sha256.Sum256([]byte(subject))
	t.mu.Lock()
	defer t.mu.Unlock()
	kept, found := t.exchanged.Get(key)
	if !found {
		kept = &keptToken{fetch: func() *token { return t.exchangedToken(subject) }}
		t.exchanged.Add(key, kept)
	}
	return kept.(*keptToken)
}

// token is an answer of the token endpoint, which stands until a time.
type token struct {
	// bearer is the Authorization header, or "" for none.
	bearer string
	err    error
	until  time.Time
}

// keptToken has one refresh at a time, whose outcome all who wait share. Reading a fresh token takes no lock.
type keptToken struct {
	fetch   func() *token
	current atomic.Pointer[token]

	mu      sync.Mutex
	refresh *refresh
	recent  []string
}

type refresh struct {
	done  chan struct{}
	token *token
}

func (k *keptToken) get(ctx context.Context) (*token, error) {
	if fresh := k.fresh(); fresh != nil {
		return fresh, fresh.err
	}
	k.mu.Lock()
	if fresh := k.fresh(); fresh != nil {
		k.mu.Unlock()
		return fresh, fresh.err
	}
	if k.refresh == nil {
		k.refresh = &refresh{done: make(chan struct{})}
		go k.run(k.refresh) // apart from any one waiter, who may give up
	}
	running := k.refresh
	k.mu.Unlock()

	select {
	case <-running.done:
		return running.token, running.token.err
	case <-ctx.Done():
		return nil, fmt.Errorf("%w: waiting for the token endpoint: %w", backend.ErrNotRun, ctx.Err())
	}
}

func (k *keptToken) fresh() *token {
	if current := k.current.Load(); current != nil && time.Now().Before(current.until) {
		return current
	}
	return nil
}

func (k *keptToken) run(r *refresh) {
	defer close(r.done)
	r.token = k.fetch()
	k.mu.Lock()
	defer k.mu.Unlock()
	if r.token.bearer != "" {
		k.recent = append([]string{r.token.bearer}, k.recent[:min(len(k.recent), recentTokens-1)]...)
	}
	k.current.Store(r.token)
	k.refresh = nil
}

// drop forgets a token, unless another has replaced it already.
func (k *keptToken) drop(refused *token) { k.current.CompareAndSwap(refused, nil) }

func (k *keptToken) lately() []string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Clone(k.recent)
}
