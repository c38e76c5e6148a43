package cluster

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// mirror is a reflector's store: the trimmed objects of one watch, sorted by name.
// An object keeps its pointer until something that the gateway reads has changed.
type mirror[T metav1.Object] struct {
	signals *signals
	// trim returns a copy with what the gateway reads, or false to leave the object out.
	trim func(T) (T, bool)

	mu      sync.Mutex
	objects []T
	shared  bool // objects was handed out, so it is copied before the next write
}

func newMirror[T metav1.Object](signals *signals, trim func(T) (T, bool)) *mirror[T] {
	return &mirror[T]{signals: signals, trim: trim}
}

// watcher returns the watcher that fills the mirror.
func (m *mirror[T]) watcher(q query) *watcher {
	var example T
	return newWatcher(q, example, m, m.signals)
}

// list returns the objects, for reading only.
func (m *mirror[T]) list() []T {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.shared = true
	return m.objects
}

func (m *mirror[T]) Add(object any) error { return m.Update(object) }

func (m *mirror[T]) Update(object any) error {
	kept, ok := m.keep(object)
	if !ok {
		return m.Delete(object)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	switch i, found := search(m.objects, kept.GetName()); {
	case !found:
		m.objects = slices.Insert(m.writable(), i, kept)
	case !reflect.DeepEqual(m.objects[i], kept):
		m.writable()[i] = kept
	}
	return nil
}

func (m *mirror[T]) Delete(object any) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if i, found := search(m.objects, object.(T).GetName()); found {
		m.objects = slices.Delete(m.writable(), i, i+1)
	}
	return nil
}

func (m *mirror[T]) Replace(listed []any, _ string) error {
	previous := m.list()
	var objects []T
	for _, object := range listed {
		kept, ok := m.keep(object)
		if !ok {
			continue
		}
		if i, found := search(previous, kept.GetName()); found && reflect.DeepEqual(previous[i], kept) {
			kept = previous[i]
		}
		objects = append(objects, kept)
	}
	slices.SortFunc(objects, func(a, b T) int { return strings.Compare(a.GetName(), b.GetName()) })
	if slices.EqualFunc(previous, objects, func(a, b T) bool { return any(a) == any(b) }) {
		return nil
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	m.objects, m.shared = objects, false
	m.signals.objectsChanged()
	return nil
}

func (m *mirror[T]) Resync() error { return nil }

// keep counts an object as gone once its deletion is asked for, so that a finalizer can't hold up a revocation.
func (m *mirror[T]) keep(object any) (T, bool) {
	kept, ok := m.trim(object.(T))
	return kept, ok && object.(T).GetDeletionTimestamp() == nil
}

// writable announces a change, and returns the objects to make it in. The caller holds mu.
func (m *mirror[T]) writable() []T {
	if m.shared {
		m.objects, m.shared = slices.Clone(m.objects), false
	}
	m.signals.objectsChanged()
	return m.objects
}

func search[T metav1.Object](sorted []T, name string) (int, bool) {
	return slices.BinarySearchFunc(sorted, name, func(object T, name string) int {
		return strings.Compare(object.GetName(), name)
	})
}
