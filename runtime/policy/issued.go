package policy

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/grantway/grantway/api/v1alpha1"
)

const (
	defaultMaxDuration = 720 * time.Hour
	defaultMaxAgents   = 1000
)

// Issued is what people and agents have made through the gateway, and the store keeps.
type Issued struct {
	// Version rises with each change.
	Version int64
	Grants  []IssuedGrant
	Agents  []IssuedAgent
}

// IssuedGrant is a grant that a signed-in owner made. Its name is one that no ToolGrant can have.
type IssuedGrant struct {
	*v1alpha1.ToolGrant
	// OwnerGroups are the owner's groups as of the last sign-in.
	OwnerGroups []string
}

// stands reports whether a grant would be in force if that were up to its owner.
func (g IssuedGrant) stands(now time.Time) bool {
	return !g.Spec.Revoked && now.Before(g.Spec.ExpiresAt.Time)
}

// IssuedAgent is an agent that registered itself, or that an owner made.
type IssuedAgent struct {
	// ID follows registered: in the caller's name.
	ID   string `json:"id"`
	Name string `json:"name"`
	// Owner is "" for one that registered itself.
	Owner    string     `json:"owner,omitempty"`
	Time     time.Time  `json:"time"`
	Disabled bool       `json:"disabled"`
	Token    Credential `json:"-"`
}

// Registration is what the gateway tells an agent that wants to register.
type Registration struct {
	Terms     string
	Scopes    []v1alpha1.Permission
	MaxAgents int
}

func (c *compilation) compileDelegation(status *Status) {
	settings, spec := &c.snapshot.Settings, &c.Tenant.Spec
	if registration := spec.Registration; registration != nil {
		settings.Registration = &Registration{registration.Terms, registration.Scopes, int(*cmp.Or(registration.MaxAgents, new(int32(defaultMaxAgents))))}
	}
	if spec.Delegation != nil {
		c.snapshot.rules, settings.MaxGrantDuration = spec.Delegation.Rules, spec.Delegation.MaxDuration.Or(defaultMaxDuration)
	}
	for i, rule := range c.snapshot.rules {
		c.warnUnknownIssuers(rule.Groups, status, fmt.Sprintf("spec.delegation.rules[%d].groups", i))
	}
}

// warnTenantPermissions comes once the tools are known.
func (c *compilation) warnTenantPermissions() {
	status, spec := c.report.Statuses[Ref{v1alpha1.KindTenant, c.Tenant.Name}], &c.Tenant.Spec
	for i, issuer := range spec.Issuers {
		c.warnUnmatched(issuer.ImpliedScopes, status, fmt.Sprintf("spec.issuers[%d].impliedScopes", i))
	}
	for i, rule := range c.snapshot.rules {
		c.warnUnmatched(rule.Permissions, status, fmt.Sprintf("spec.delegation.rules[%d].permissions", i))
	}
	if spec.Registration != nil {
		c.warnUnmatched(spec.Registration.Scopes, status, "spec.registration.scopes")
	}
}

// Delegable returns the most that an owner in these groups may grant.
func (s *Snapshot) Delegable(owner string, groups []string) (permissions []v1alpha1.Permission) {
	if s.Settings.Issuer(issuerOf(owner)) == nil {
		return nil
	}
	groups = groupsOf(owner, groups)
	for _, rule := range s.rules {
		if selects(rule.Groups, groups) {
			permissions = append(permissions, rule.Permissions...)
		}
	}
	return permissions
}

// compileIssuedGrants holds each to the delegation rules as they are now.
func (c *compilation) compileIssuedGrants() {
	for _, issued := range c.Issued.Grants {
		resource := *issued.ToolGrant
		spec, status := &resource.Spec, c.newStatus(v1alpha1.KindToolGrant, resource.Name)
		spec.Permissions = narrow(spec.Permissions, c.snapshot.Delegable(spec.Owner, issued.OwnerGroups))
		spec.Credentials = c.snapshot.withinSlots(spec.Credentials)
		if len(spec.Permissions) == 0 && issued.stands(c.now) {
			status.conclude(ReasonNotDelegated, "The tenant's delegation rules no longer let its owner grant any of this.")
		} else if latest := resource.CreationTimestamp.Add(c.snapshot.Settings.MaxGrantDuration); !spec.Revoked && latest.Before(spec.ExpiresAt.Time) {
			spec.ExpiresAt = &metav1.Time{Time: latest}
		}
		c.addGrant(&resource, status).Issued = true
	}
}

// narrow is intersect in a time that grows only with the grant's length, which its owner picks and every revocation waits for.
func narrow(granted, delegable []v1alpha1.Permission) (left []v1alpha1.Permission) {
	for i, pattern := range granted {
		if Within(pattern, delegable) {
			left = append(left, pattern)
		} else {
			left = append(left, intersect(granted[i:i+1], delegable)...)
		}
	}
	slices.Sort(left)
	return slices.Compact(left)
}

// withinSlots empties an owner's credentials for a server that no longer lets owners set them all, which fails their calls to it.
func (s *Snapshot) withinSlots(credentials []v1alpha1.Credentials) []v1alpha1.Credentials {
	credentials = slices.Clone(credentials)
	for i, own := range credentials {
		server := string(own.Server)
		if slices.ContainsFunc(own.Headers, func(h v1alpha1.Header) bool { return !slices.Contains(s.Slots, Slot{Server: server, Header: h.Name}) }) ||
			slices.ContainsFunc(own.Env, func(e v1alpha1.EnvVar) bool { return !slices.Contains(s.Slots, Slot{Server: server, Env: e.Name}) }) {
			credentials[i] = v1alpha1.Credentials{Server: own.Server}
		}
	}
	return credentials
}

// CutShort reports whether an issued grant has ended only by the tenant's maxDuration, and so would return if that were raised.
func (s *Snapshot) CutShort(grant *Grant, now time.Time) bool {
	return grant.Issued && grant.State(now) == ReasonExpired &&
		slices.ContainsFunc(s.Issued.Grants, func(issued IssuedGrant) bool { return issued.Name == grant.Name && issued.stands(now) })
}

// compileIssuedAgents leaves out those whose way in has since been closed.
func (c *compilation) compileIssuedAgents() {
	registration := c.Tenant.Spec.Registration
	for _, agent := range c.Issued.Agents {
		var caller *Caller
		switch name := RegisteredPrefix + agent.ID; {
		case agent.Owner != "" && c.Tenant.Spec.Delegation != nil:
			// Its token alone opens nothing, so it can't outlast what its owner may grant.
			caller = c.snapshot.newCaller(name, nil)
			caller.scopes, caller.needsGrant = []v1alpha1.Permission{"*"}, true
		case agent.Owner == "" && registration != nil:
			caller = c.snapshot.newCaller(name, registration.Groups)
			caller.scopes, caller.cap = registration.Scopes, c.newCap(Account{Caller: name}, registration.Credits, "")
		default:
			continue
		}
		caller.Token, caller.disabled = "registration", agent.Disabled
		if c.snapshot.callers[agent.Token] == nil {
			c.snapshot.callers[agent.Token] = caller
		}
	}
}

// MayDecide reports whether a person may decide on a call that some of an owner's grants have held for approval.
func (s *Snapshot) MayDecide(person Person, caller, owner string, heldBy []string) bool {
	if person.Name == caller {
		return false
	}
	subjects := subjectsOf(person.Name, person.Groups)
	outsider := func(name string) bool {
		grant := s.grants[name]
		return grant == nil || grant.Owner != owner || grant.Spec.Approval == nil || !selects(grant.Spec.Approval.Approvers, subjects)
	}
	return person.Admin || person.Name == owner || len(heldBy) > 0 && !slices.ContainsFunc(heldBy, outsider)
}
