package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/policy"
)

const (
	// MaxIssuedGrants is how many grants of one owner may be in force. As many again that have ended are kept.
	MaxIssuedGrants = 200
	// MaxIssuedAgents is how many of one owner's agents may be enabled.
	MaxIssuedAgents = 50

	ownerColumns = `name, group_names, since`
	grantColumns = `name, owner, time, ends_at, revoked, spec, credentials`
	agentColumns = `id, name, owner, time, disabled, token`
)

// ErrFull says that there are as many grants or agents as there may be.
var ErrFull = errors.New("the limit has been reached")

// IssuedGrant is a grant that a signed-in owner made.
type IssuedGrant struct {
	Name string
	Time time.Time
	// Spec has an owner and an end, and no credentials.
	Spec v1alpha1.ToolGrantSpec
	// Credentials are sealed, by the name of their server.
	Credentials map[string]string
	// OwnerGroups is only read.
	OwnerGroups []string
}

// IssuedVersion rises whenever IssuedGrants or IssuedAgents would give something else.
func (s *Store) IssuedVersion(ctx context.Context) (version int64, err error) {
	err = s.reader.QueryRowContext(ctx, `SELECT issued FROM tenant`).Scan(&version)
	return version, err
}

func (t *tx) issuedChanged() { t.exec(`UPDATE tenant SET issued = issued + 1`) }

// IssuedGrants returns them all, those that have ended too.
func (s *Store) IssuedGrants(ctx context.Context) ([]IssuedGrant, error) {
	return collect(ctx, s.reader, func(g *IssuedGrant) []any {
		return []any{&g.Name, micros{&g.Time}, asJSON{&g.Spec}, &g.Spec.Revoked, asJSON{&g.Credentials}, asJSON{&g.OwnerGroups}}
	}, `SELECT g.name, time, spec, revoked, credentials, group_names FROM issued_grants g JOIN owners ON owners.name = g.owner ORDER BY g.name`)
}

// IssuedAgents returns them all, oldest first.
func (s *Store) IssuedAgents(ctx context.Context) ([]policy.IssuedAgent, error) {
	return collect(ctx, s.reader, agentFields, `SELECT `+agentColumns+` FROM issued_agents ORDER BY time, id`)
}

func agentFields(a *policy.IssuedAgent) []any {
	return []any{&a.ID, &a.Name, &a.Owner, micros{&a.Time}, &a.Disabled, (*hash)(&a.Token)}
}

type hash policy.Credential

func (h *hash) Scan(value any) error {
	if bytes, _ := value.([]byte); copy(h[:], bytes) != len(h) {
		return errors.New("a token's hash is cut short")
	}
	return nil
}

// NoteOwner keeps a person's groups, unless the store has later word of them.
func (s *Store) NoteOwner(ctx context.Context, person policy.Person) error {
	const find = `SELECT group_names, since FROM owners WHERE name = $1`
	now := slices.Sorted(slices.Values(person.Groups))
	fields := func(p *policy.Person) []any { return []any{asJSON{&p.Groups}, micros{&p.Since}} }
	current := func(noted policy.Person) bool {
		return noted.Since.After(person.Since) || noted.Since.Equal(person.Since) && slices.Equal(noted.Groups, now)
	}
	// Most requests bring no news, and those do not take the lock that calls wait for.
	if noted, err := collect(ctx, s.reader, fields, find, person.Name); err != nil || slices.ContainsFunc(noted, current) {
		return err
	}
	return s.change(ctx, func(t *tx) {
		var noted policy.Person
		known := t.get(find, []any{person.Name}, fields(&noted)...)
		if known && current(noted) {
			return
		}
		t.exec(insertInto("owners", ownerColumns)+` ON CONFLICT (name) DO UPDATE SET group_names = excluded.group_names, since = excluded.since`,
			person.Name, asJSON{now}, person.Since.UnixMicro())
		if known && !slices.Equal(noted.Groups, now) {
			t.issuedChanged()
		}
	})
}

// IssueGrant stores a grant of an owner that has been noted.
func (s *Store) IssueGrant(ctx context.Context, g IssuedGrant) error {
	var own, all int
	err := s.change(ctx, func(t *tx) {
		owner, now := g.Spec.Owner, t.now.UnixMicro()
		t.get(`SELECT count(*) FILTER (WHERE owner = $1), count(*) FROM issued_grants WHERE ends_at > $2`, []any{owner, now}, &own, &all)
		if own >= MaxIssuedGrants || all >= policy.MaxGrants {
			return
		}
		t.exec(`DELETE FROM issued_grants WHERE owner = $1 AND name NOT IN (SELECT name FROM issued_grants WHERE owner = $1 ORDER BY ends_at DESC LIMIT $2)`,
			owner, own+MaxIssuedGrants)
		t.exec(insertInto("issued_grants", grantColumns),
			g.Name, owner, g.Time.UnixMicro(), g.Spec.ExpiresAt.UnixMicro(), false, asJSON{g.Spec}, asJSON{g.Credentials})
		t.issuedChanged()
	})
	if err == nil && (own >= MaxIssuedGrants || all >= policy.MaxGrants) {
		return ErrFull
	}
	return err
}

// RevokeGrant ends an issued grant, and forgets its credentials. If owner is not "", the grant must be that owner's.
func (s *Store) RevokeGrant(ctx context.Context, name, owner string) error {
	var found bool
	err := s.change(ctx, func(t *tx) {
		found = t.get(`UPDATE issued_grants SET revoked = TRUE, credentials = 'null', ends_at = CASE WHEN ends_at < $3 THEN ends_at ELSE $3 END
			WHERE name = $1 AND $2 IN (owner, '') RETURNING 1`, []any{name, owner, t.now.UnixMicro()}, new(int))
		if found {
			t.issuedChanged()
		}
	})
	if err == nil && !found {
		return fmt.Errorf("no owner has issued a grant %q: %w", name, ErrNotFound)
	}
	return err
}

// AddAgent stores an agent, unless its owner has that many enabled already. Those that register themselves count as one owner's.
func (s *Store) AddAgent(ctx context.Context, a policy.IssuedAgent, limit int) error {
	var enabled int
	err := s.change(ctx, func(t *tx) {
		t.get(`SELECT count(*) FROM issued_agents WHERE owner = $1 AND NOT disabled`, []any{a.Owner}, &enabled)
		if enabled >= limit {
			return
		}
		// A disabled agent's token is refused whether or not it is known, so only the newest are kept.
		t.exec(`DELETE FROM issued_agents WHERE owner = $1 AND disabled AND id NOT IN (SELECT id FROM issued_agents WHERE owner = $1 AND disabled ORDER BY time DESC LIMIT $2)`,
			a.Owner, limit)
		t.exec(insertInto("issued_agents", agentColumns), a.ID, a.Name, a.Owner, a.Time.UnixMicro(), false, a.Token[:])
		t.issuedChanged()
	})
	if err == nil && enabled >= limit {
		return ErrFull
	}
	return err
}

// DisableAgent stops a registered agent's token for good. If owner is not "", the agent must be that owner's.
func (s *Store) DisableAgent(ctx context.Context, id, owner string) (agent policy.IssuedAgent, err error) {
	err = s.change(ctx, func(t *tx) {
		if t.get(`UPDATE issued_agents SET disabled = TRUE WHERE id = $1 AND $2 IN (owner, '') RETURNING `+agentColumns, []any{id, owner}, agentFields(&agent)...) {
			t.issuedChanged()
		}
	})
	if err == nil && agent.ID == "" {
		err = fmt.Errorf("there is no registered agent %q: %w", id, ErrNotFound)
	}
	return agent, err
}

// pruneIssued keeps a grant that has ended for as long as the audit log may name it, and its credentials not at all.
func (t *tx) pruneIssued(retention time.Duration) {
	t.exec(`UPDATE issued_grants SET credentials = 'null' WHERE ends_at < $1 AND credentials <> 'null'`, t.now.Add(-time.Hour).UnixMicro())
	if t.get(`DELETE FROM issued_grants WHERE ends_at < $1 RETURNING 1`, []any{t.now.Add(-retention).UnixMicro()}, new(int)) {
		t.issuedChanged()
	}
}
