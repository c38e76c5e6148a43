package policy

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/grantway/grantway/api/v1alpha1"
)

// Grant is a ToolGrant, or a grant that an owner issued. Callers hold only those that are well formed and not revoked.
type Grant struct {
	Name  string
	Owner string
	// ExpiresAt is zero for never.
	ExpiresAt time.Time
	// Spec is for reading only. Of an issued grant, it has what the delegation rules leave.
	Spec   *v1alpha1.ToolGrantSpec
	Issued bool
	// Status is as of the compilation.
	Status *Status

	// standing is the status's reason before the credentials were looked at, whose faults fail only their own server's calls.
	standing    string
	notBefore   time.Time
	condition   *condition
	cap         *Cap
	credentials map[string]*Credentials
}

// Grants returns every grant, in force or not, by name.
func (s *Snapshot) Grants() []*Grant { return slices.SortedFunc(maps.Values(s.grants), byName) }

// Grant returns the grant of that name, in force or not, or nil.
func (s *Snapshot) Grant(name string) *Grant { return s.grants[name] }

// State is Active, or the reason why the grant is not.
func (g *Grant) State(now time.Time) string {
	switch reason := g.standing; {
	case reason != ReasonReady && reason != ReasonNotYetValid:
		return reason
	case reached(g.ExpiresAt, now):
		return ReasonExpired
	case !g.active(now):
		return ReasonNotYetValid
	default:
		return StateActive
	}
}

// StateActive is the state of a grant that is in force.
const StateActive = "Active"

func (g *Grant) active(now time.Time) bool {
	return !now.Before(g.notBefore) && !reached(g.ExpiresAt, now)
}

// held yields the grants that name the caller, active or not. One that names it twice comes twice.
func (c *Caller) held() iter.Seq[*Grant] {
	return func(yield func(*Grant) bool) {
		for _, h := range c.holdings {
			for _, grant := range h.grants {
				if !yield(grant) {
					return
				}
			}
		}
	}
}

func (c *compilation) compileGrants() {
	c.snapshot.grants, c.snapshot.grantsBySubject = make(map[string]*Grant, len(c.Grants)), map[v1alpha1.Subject][]*Grant{}
	resources := c.Grants
	if len(resources) > MaxGrants {
		resources = oldestFirst(resources)
	}
	for i, resource := range resources {
		status := c.newStatus(v1alpha1.KindToolGrant, resource.Name)
		if i >= MaxGrants {
			status.fault(ReasonTooMany, "metadata.name", "a tenant may have %d grants; delete expired and revoked ones", MaxGrants)
		}
		c.addGrant(resource, status)
	}
}

func revoked(spec *v1alpha1.ToolGrantSpec) bool { return spec.Revoked || spec.RevokedAt != nil }

func (c *compilation) addGrant(resource *v1alpha1.ToolGrant, status *Status) *Grant {
	grant := c.compileGrant(resource, status)
	c.snapshot.grants[grant.Name], grant.standing = grant, status.Reason
	if len(status.Faults) == 0 && !revoked(&resource.Spec) {
		for _, subject := range resource.Spec.Subjects {
			c.snapshot.grantsBySubject[subject] = append(c.snapshot.grantsBySubject[subject], grant)
		}
		grant.credentials = c.resolveCredentials(resource.Spec.Credentials, status)
	}
	return grant
}

func (c *compilation) compileGrant(resource *v1alpha1.ToolGrant, status *Status) *Grant {
	spec := &resource.Spec
	grant := &Grant{
		Name: resource.Name, Owner: cmp.Or(spec.Owner, c.Tenant.Name),
		notBefore: c.changesAt(spec.NotBefore), ExpiresAt: c.changesAt(spec.ExpiresAt),
		Spec: spec, Status: status,
	}
	if spec.Credits != nil {
		grant.cap = c.newCap(Account{Grant: grant.Name}, &spec.Credits.Credits, spec.Credits.Per)
	}
	if spec.Approval != nil {
		c.warnUnmatched(spec.Approval.Permissions, status, "spec.approval.permissions")
		c.warnUnknownSubjects(spec.Approval.Approvers, status, "spec.approval.approvers")
	}
	status.Owner = grant.Owner
	if spec.Condition != "" {
		var err error
		grant.condition, err = c.conditions.get(spec.Condition, func() (*condition, error) { return compileCondition(spec.Condition) })
		if err != nil {
			status.fault(ReasonInvalid, "spec.condition", "%v", err)
		}
	}
	c.warnUnknownSubjects(spec.Subjects, status, "spec.subjects")
	c.warnUnmatched(spec.Permissions, status, "spec.permissions")

	switch {
	case revoked(spec):
		status.conclude(ReasonRevoked, "spec.revoked or spec.revokedAt is set, so the grant allows nothing.")
	case reached(grant.ExpiresAt, c.now):
		status.conclude(ReasonExpired, "The grant ended at %s. Move spec.expiresAt to renew it.", grant.ExpiresAt.UTC().Format(time.RFC3339))
	case !grant.active(c.now):
		status.conclude(ReasonNotYetValid, "The grant starts at %s.", grant.notBefore.UTC().Format(time.RFC3339))
	default:
		status.conclude(ReasonReady, "The grant is in force.")
	}
	return grant
}
