package policy

import (
	"cmp"
	"iter"
	"time"

	"github.com/grantway/grantway/api/v1alpha1"
)

// Grant is a ToolGrant that is well formed and not revoked.
type Grant struct {
	Name  string
	Owner string
	// ExpiresAt is zero for never.
	ExpiresAt time.Time

	notBefore   time.Time
	permissions []v1alpha1.Permission
	condition   *condition
	approval    *v1alpha1.Approval
	cap         *Cap
}

// Condition is the grant's CEL condition, or "".
func (g *Grant) Condition() string {
	if g.condition == nil {
		return ""
	}
	return g.condition.source
}

func (g *Grant) active(now time.Time) bool {
	return !now.Before(g.notBefore) && !reached(g.ExpiresAt, now)
}

// held yields the grants that name the caller, active or not. One that names it twice comes twice.
func (c *Caller) held() iter.Seq[*Grant] {
	return func(yield func(*Grant) bool) {
		for _, grants := range c.grants {
			for _, grant := range grants {
				if !yield(grant) {
					return
				}
			}
		}
	}
}

func (c *compilation) compileGrants() {
	c.grantsBySubject = map[v1alpha1.Subject][]*Grant{}
	resources := c.Grants
	if len(resources) > MaxGrants {
		resources = oldestFirst(resources)
	}
	for i, resource := range resources {
		status := c.newStatus(v1alpha1.KindToolGrant, resource.Name)
		if i >= MaxGrants {
			status.fault(ReasonTooMany, "metadata.name", "a tenant may have %d grants; delete expired and revoked ones", MaxGrants)
		}
		grant := c.compileGrant(resource, status)
		if len(status.Faults) > 0 || resource.Spec.Revoked {
			continue
		}
		for _, subject := range resource.Spec.Subjects {
			c.grantsBySubject[subject] = append(c.grantsBySubject[subject], grant)
		}
	}
}

func (c *compilation) compileGrant(resource *v1alpha1.ToolGrant, status *Status) *Grant {
	spec := &resource.Spec
	grant := &Grant{
		Name: resource.Name, Owner: cmp.Or(spec.Owner, c.Tenant.Name),
		notBefore: c.changesAt(spec.NotBefore), ExpiresAt: c.changesAt(spec.ExpiresAt),
		permissions: spec.Permissions, approval: spec.Approval,
	}
	if spec.Credits != nil {
		grant.cap = c.newCap(Account{Grant: grant.Name}, &spec.Credits.Credits, spec.Credits.Per)
	}
	if spec.Approval != nil {
		c.warnUnmatched(spec.Approval.Permissions, status, "spec.approval.permissions")
	}
	status.Owner = grant.Owner
	if spec.Condition != "" {
		var err error
		grant.condition, err = c.conditions.get(spec.Condition, func() (*condition, error) { return compileCondition(spec.Condition) })
		if err != nil {
			status.fault(ReasonInvalid, "spec.condition", "%v", err)
		}
	}
	c.warnUnknownSubjects(spec.Subjects, status)
	c.warnUnmatched(spec.Permissions, status, "spec.permissions")

	switch {
	case spec.Revoked:
		status.conclude(ReasonRevoked, "spec.revoked is true, so the grant allows nothing.")
	case reached(grant.ExpiresAt, c.now):
		status.conclude(ReasonExpired, "The grant ended at %s. Move spec.expiresAt to renew it.", grant.ExpiresAt.UTC().Format(time.RFC3339))
	case !grant.active(c.now):
		status.conclude(ReasonNotYetValid, "The grant starts at %s.", grant.notBefore.UTC().Format(time.RFC3339))
	default:
		status.conclude(ReasonReady, "The grant is in force.")
	}
	return grant
}
