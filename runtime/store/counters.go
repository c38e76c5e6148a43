package store

import (
	"time"

	"github.com/grantway/grantway/runtime/policy"
)

const (
	counterColumns = `policy, per, subject, window_us, ends_at, used`
	counterMatch   = `policy = $1 AND per = $2 AND subject = $3 AND window_us = $4`
)

var saveCounter = insertInto("counters", counterColumns) +
	` ON CONFLICT (policy, per, subject, window_us) DO UPDATE SET ends_at = excluded.ends_at, used = excluded.used`

// Lease is a part of one window of a counter.
type Lease struct {
	policy.Counter
	Size   int64
	EndsAt time.Time
}

// Draw takes up to Size from every counter, or from none. It sets each lease's EndsAt,
// and its Size to what it got. If it reports false, those with Size 0 are the full ones.
func (s *Store) Draw(now time.Time, leases []Lease) (drawn bool, err error) {
	err = s.share(&job{work: func(t *tx) { drawn = t.draw(now, leases) }})
	return drawn && err == nil, err
}

func (t *tx) draw(now time.Time, leases []Lease) bool {
	rows, room := make([][]any, len(leases)), true
	for i := range leases {
		lease := &leases[i]
		var used int64
		t.get(`SELECT ends_at, used FROM counters WHERE `+counterMatch, lease.keyAnd(), micros{&lease.EndsAt}, &used)
		if !now.Before(lease.EndsAt) {
			lease.EndsAt, used = now.Add(lease.Window).Truncate(time.Microsecond), 0
		}
		lease.Size = max(0, min(lease.Size, lease.Count-used))
		rows[i], room = lease.keyAnd(lease.EndsAt.UnixMicro(), used+lease.Size), room && lease.Size > 0
	}
	if room {
		t.each(saveCounter, rows, nil)
	}
	return room
}

// Return gives back what was drawn and not used. A window that has since ended gets nothing.
func (s *Store) Return(leases []Lease) error {
	return s.share(&job{work: func(t *tx) {
		for _, lease := range leases {
			t.exec(`UPDATE counters SET used = used - $5 WHERE ends_at = $6 AND `+counterMatch, lease.keyAnd(lease.Size, lease.EndsAt.UnixMicro())...)
		}
	}})
}

func (l *Lease) keyAnd(more ...any) []any {
	return append([]any{l.Policy, string(l.Per), l.Subject, l.Window.Microseconds()}, more...)
}
