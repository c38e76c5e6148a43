package store

import (
	"context"
	"time"
)

// A holder's upstream session is kept so that it follows the holder from replica to replica.

// Session returns a holder's session, or "" if it has none or that one is known to be stale.
func (s *Store) Session(ctx context.Context, holder, stale string) (string, error) {
	found, err := collect(ctx, s.reader, func(state *string) []any { return []any{state} },
		`SELECT state FROM sessions WHERE holder = $1 AND state <> $2 AND ends_at > `+s.engine.clock(), holder, stale)
	if len(found) == 0 {
		return "", err
	}
	return found[0], err
}

// KeepSession stores or renews a holder's session for a while. If another replica
// has stored one first that is not stale, that one stays. It returns the one in force.
func (s *Store) KeepSession(holder, state, stale string, lasting time.Duration) (inForce string, err error) {
	err = s.share(&job{work: func(t *tx) {
		t.get(`INSERT INTO sessions VALUES ($1, $2, $3) ON CONFLICT (holder) DO UPDATE SET ends_at = excluded.ends_at,
			state = CASE WHEN sessions.state = $4 OR sessions.ends_at <= $5 THEN excluded.state ELSE sessions.state END RETURNING state`,
			[]any{holder, state, t.now.Add(lasting).UnixMicro(), stale, t.now.UnixMicro()}, &inForce)
	}})
	return inForce, err
}

// ReleaseSession reports whether no replica wants a session any more, and if so forgets it.
func (s *Store) ReleaseSession(holder, state string) (unwanted bool, err error) {
	err = s.share(&job{work: func(t *tx) {
		t.exec(`DELETE FROM sessions WHERE holder = $1 AND ends_at <= $2`, holder, t.now.UnixMicro())
		unwanted = !t.get(`SELECT 1 FROM sessions WHERE holder = $1 AND state = $2`, []any{holder, state}, new(int))
	}})
	return unwanted && err == nil, err
}
