package observe

import (
	"time"

	"github.com/grantway/grantway/runtime/policy"
)

const (
	// grace is how long an answer outlives a gateway that stops giving it. It spans a restart.
	grace = 2 * time.Minute
	// failuresToReport gives a new pod's NetworkPolicy a few seconds to take effect.
	failuresToReport = 5
)

// View is what is known of one gateway. Its catalog must not be changed.
type View struct {
	policy.Observations
	// Silent is true if the gateway's pod is Ready and does not answer.
	Silent bool
}

// memory smooths a gateway's answers into a View that does not flap when it restarts.
type memory struct {
	view       View
	answeredAt time.Time
	checkedAt  map[string]time.Time // when each server was last reported as checked
	failures   int
}

func (m *memory) answered(answer policy.Observations, now time.Time) {
	catalog, checkedAt := policy.Catalog{}, map[string]time.Time{}
	for name, listing := range answer.Catalog {
		catalog[name] = listing
		if listing.Checked {
			checkedAt[name] = now
		}
	}
	// A gateway that has just started has not checked its servers yet.
	for name, at := range m.checkedAt {
		earlier := m.view.Catalog[name]
		listing, listed := catalog[name]
		if !listing.Checked && (!listed || listing.Generation == earlier.Generation) && now.Sub(at) < grace {
			catalog[name], checkedAt[name] = earlier, at
		}
	}
	answer.Catalog = catalog
	*m = memory{view: View{Observations: answer}, answeredAt: now, checkedAt: checkedAt}
}

// failed notes that a Ready pod gave no answer.
func (m *memory) failed(now time.Time) {
	m.failures++
	m.age(now)
}

// absent notes that there is no pod to ask.
func (m *memory) absent(now time.Time) {
	m.failures = 0
	m.age(now)
}

func (m *memory) age(now time.Time) {
	if now.Sub(m.answeredAt) >= grace {
		m.view, m.checkedAt = View{Silent: m.failures >= failuresToReport}, nil
	}
}
