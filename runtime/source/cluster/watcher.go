package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"
)

// retryBackoff stays short: about 2 s at most, with its jitter. A revocation may be waiting.
var retryBackoff = wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Jitter: 0.3, Steps: 8, Cap: 1500 * time.Millisecond}

// watcher keeps one store up to date with a reflector, and knows whether it is in contact.
type watcher struct {
	query   query
	example any
	store   cache.ReflectorStore
	signals *signals
	// pace is set for a named Secret or ConfigMap, which the gateway may be forbidden to read.
	pace *pace

	mu        sync.Mutex
	hasAnswer bool      // the first list has been stored, or refused
	lostSince time.Time // zero while in contact
}

func newWatcher(q query, example any, store cache.ReflectorStore, signals *signals) *watcher {
	return &watcher{query: q, example: example, store: store, signals: signals, lostSince: time.Now()}
}

func (w *watcher) run(ctx context.Context) {
	log := logr.FromContextOrDiscard(ctx).WithValues("resource", w.query.resource)
	reflector := cache.NewReflectorWithOptions(listWatch{w}, w.example, w.store, cache.ReflectorOptions{Name: w.query.resource, Logger: &log})
	var reported time.Time // the start of the last outage that was logged, so that each is logged once

	// The reflector's own Run would log every refused Secret, every time.
	delay := retryBackoff.DelayWithReset(clock.RealClock{}, time.Minute)
	_ = delay.Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		err := reflector.ListAndWatchWithContext(ctx)
		switch {
		case ctx.Err() != nil:
		case w.pace != nil && apierrors.IsForbidden(err):
			_ = w.store.Replace(nil, "") // a mirror never fails
			w.setAnswered()
			w.setContact(true)
			w.pace.waitAfterRefusal(ctx)
		case err != nil:
			w.setContact(false)
			// One line for each kind is enough; a thousand Secrets would add nothing.
			if since := w.lost(); !since.Equal(reported) && w.pace == nil {
				reported = since
				log.Error(err, "Can't watch the API server; retrying")
			}
		}
		return false, nil
	})
}

func (w *watcher) answered() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.hasAnswer
}

func (w *watcher) setAnswered() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.hasAnswer {
		w.hasAnswer = true
		w.signals.objectsChanged()
	}
}

func (w *watcher) lost() time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.lostSince
}

func (w *watcher) setContact(inContact bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if inContact == w.lostSince.IsZero() {
		return
	}
	w.lostSince = time.Time{}
	if !inContact {
		w.lostSince = time.Now()
	}
	w.signals.contactChanged()
}

func allAnswered(watchers []*watcher) bool {
	return !slices.ContainsFunc(watchers, func(w *watcher) bool { return !w.answered() })
}

// earliestLoss is zero if every watcher is in contact.
func earliestLoss(watchers []*watcher) time.Time {
	var earliest time.Time
	for _, w := range watchers {
		if since := w.lost(); !since.IsZero() && (earliest.IsZero() || since.Before(earliest)) {
			earliest = since
		}
	}
	return earliest
}

// listWatch is the reflector's view of the API server.
type listWatch struct{ *watcher }

// IsWatchListSemanticsUnSupported makes the reflector list and then watch,
// so that an open stream always means that the store is up to date.
func (listWatch) IsWatchListSemanticsUnSupported() bool { return true }

func (l listWatch) ListWithContext(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	defer l.pace.takeSlot()()
	// Any other version may be answered from a lagging cache, which could bring back a deleted grant.
	options.ResourceVersion = ""
	page, err := l.query.request(options).Do(ctx).Get()
	if err != nil {
		return nil, err
	}
	// Every page is held until the last is in, and only then trimmed. These two fields are most of a small object.
	return page, meta.EachListItem(page, func(item runtime.Object) error {
		item.(metav1.Object).SetManagedFields(nil)
		item.(metav1.Object).SetAnnotations(nil)
		return nil
	})
}

func (l listWatch) WatchWithContext(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	l.setAnswered() // the reflector watches only after it has stored a list
	defer l.pace.takeSlot()()

	options.Watch = true
	events, err := l.query.request(options).Watch(ctx)
	if apierrors.IsForbidden(err) {
		return nil, err
	}
	if err != nil {
		// Hiding the error's type makes the reflector list again. If it resumed
		// instead, contact would be reported before the missed events had arrived.
		return nil, fmt.Errorf("open a watch: %s", err.Error())
	}
	if _, isStream := events.(*watch.StreamWatcher); !isStream {
		// client-go turns EOF and timeouts into an empty watch, with no error.
		return nil, errors.New("open a watch: the connection was closed or timed out")
	}
	l.setContact(true)
	return &stream{Interface: events, watcher: l.watcher}, nil
}

// List and Watch complete cache.ListerWatcher. The reflector calls the forms with a context.

func (l listWatch) List(options metav1.ListOptions) (runtime.Object, error) {
	return l.ListWithContext(context.Background(), options)
}

func (l listWatch) Watch(options metav1.ListOptions) (watch.Interface, error) {
	return l.WatchWithContext(context.Background(), options)
}

// stream ends its watcher's contact when it ends. The reflector stops every stream, however it ended.
type stream struct {
	watch.Interface
	watcher *watcher
}

func (s *stream) Stop() {
	s.watcher.setContact(false)
	s.Interface.Stop()
}
