// Package policy compiles a tenant's resources into a snapshot, and decides
// from it who may do what. It does no I/O, so the gateway, the operator and the
// CLI all reach the same answers.
package policy

import (
	"cmp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/search"
	"github.com/grantway/grantway/runtime/tooldef"
)

// The most that one tenant may have.
const (
	MaxTools  = 10_000
	MaxGrants = 100_000
)

// Snapshot is one tenant's policy at one moment. It is immutable and safe for concurrent use.
type Snapshot struct {
	Settings Settings
	// Servers are in order of age.
	Servers []*Server
	// Caps are those of every Agent and grant, sorted.
	Caps []Cap
	// Slots are the credentials that signed-in owners may enter.
	Slots []Slot
	// Issued is what the store had when this was compiled.
	Issued Issued
	// Offers is what any server has beside tools.
	Offers protocol.Offers

	tools     map[string]*Tool
	sorted    []*Tool
	grantable []string // the permissions of what needs a grant, sorted
	hasPublic bool
	search    *toolSearch

	items   [itemKinds][]*Item
	prompts map[string]prompt
	uris    uriRoutes

	callers   map[Credential]*Caller
	anonymous *Caller

	grants          map[string]*Grant // those that are not in force too
	grantsBySubject map[v1alpha1.Subject][]*Grant
	holdings        map[v1alpha1.Subject]*holding
	rateLimits      []*rateLimit
	limitsBySubject map[v1alpha1.Subject][]*rateLimit
	rules           []v1alpha1.DelegationRule
	subjects        map[v1alpha1.Subject]bool
	adminGroups     []string
	profiles        map[string]*Profile
}

// Compiler turns resources into snapshots. It remembers the conditions and
// schemas of its last run, which changes only how long the next one takes.
// The zero value is ready for use by one goroutine at a time.
type Compiler struct {
	conditions  memo[*condition]
	definitions memo[*tooldef.Definition]
	indexes     memo[func() *search.Index]
}

// compilation is the state of one run.
type compilation struct {
	*Compiler
	Resources
	catalog Catalog
	now     time.Time

	snapshot *Snapshot
	report   Report

	permissions []string              // of all tools, sorted
	unlisted    []*v1alpha1.McpServer // servers whose tools are not known yet
}

// Compile never fails: a resource with a fault grants nothing, and its status says why.
// The time matters to statuses only; a snapshot enforces expiry by the clock.
func (c *Compiler) Compile(resources Resources, catalog Catalog, now time.Time) (*Snapshot, Report) {
	run := &compilation{
		Compiler: c, Resources: resources, catalog: catalog, now: now,
		snapshot: &Snapshot{Issued: resources.Issued},
		report:   Report{Statuses: make(map[Ref]*Status, len(resources.Grants)+len(resources.Agents))},
	}
	run.compileTenant()
	run.indexSubjects()
	run.compileProfiles()
	run.compileServers()
	run.warnTenantPermissions()
	run.compileGrants()
	run.compileIssuedGrants()
	run.compileRateLimits()
	run.indexHoldings()
	run.compileAgents()
	run.compileIssuedAgents()
	run.sortCaps()

	c.conditions.forgetUnused()
	c.definitions.forgetUnused()
	c.indexes.forgetUnused()
	return run.snapshot, run.report
}

func (c *compilation) newStatus(kind, name string) *Status {
	status := &Status{}
	c.report.Statuses[Ref{kind, name}] = status
	return status
}

// changesAt notes a time at which a status will change, and returns it, or zero for none.
func (c *compilation) changesAt(t *metav1.Time) time.Time {
	if t == nil {
		return time.Time{}
	}
	c.report.ChangesAt = earliestAfter(c.now, c.report.ChangesAt, t.Time)
	// Zero means "never" from here on, so the year 1 must stay in the past.
	if t.IsZero() {
		return time.Unix(0, 0)
	}
	return t.Time
}

// secret returns the value that ref names, or records why it can't.
func (c *compilation) secret(ref *v1alpha1.SecretKeyRef, status *Status, field string) (string, bool) {
	data, found := c.wholeSecret(ref.Name, status, field)
	value := strings.TrimSpace(string(data[ref.Key]))
	if found && value == "" {
		status.fault(ReasonSecretUnavailable, field, "Secret %q has no value under the key %q", ref.Name, ref.Key)
	}
	return value, value != ""
}

// wholeSecret returns a Secret's data, or records why it can't.
func (c *compilation) wholeSecret(name string, status *Status, field string) (map[string][]byte, bool) {
	data, found := c.Secrets[name]
	switch {
	case SecretReserved(c.Tenant, name):
		status.fault(ReasonSecretUnavailable, field, "Secret %q belongs to the Tenant or its gateway; name another", name)
	case !found && c.InCluster:
		status.fault(ReasonSecretUnavailable, field, "Secret %q is missing or not labelled; create it, then run: kubectl label secret %s -n %s %s=true",
			name, name, c.Tenant.TargetNamespace(), v1alpha1.AllowLabel)
	case !found:
		status.fault(ReasonSecretUnavailable, field, "Secret %q is missing; add its manifest", name)
	default:
		return data, true
	}
	return nil, false
}

// oldestFirst settles every clash: age wins, then name.
func oldestFirst[T metav1.Object](objects []T) []T {
	return slices.SortedFunc(slices.Values(objects), func(a, b T) int {
		return cmp.Or(a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time), strings.Compare(a.GetName(), b.GetName()))
	})
}

// earliestAfter returns the earlier of current and candidate, counting only a
// candidate that is after now. Zero means never.
func earliestAfter(now, current, candidate time.Time) time.Time {
	if candidate.After(now) && (current.IsZero() || candidate.Before(current)) {
		return candidate
	}
	return current
}

// reached reports whether now is at or past a deadline. Zero means never.
func reached(deadline, now time.Time) bool { return !deadline.IsZero() && !now.Before(deadline) }

// memo keeps what was built from a source text, for as long as each run uses it.
type memo[T any] struct{ previous, current map[string]built[T] }

type built[T any] struct {
	value T
	err   error
}

func (m *memo[T]) get(source string, build func() (T, error)) (T, error) {
	result, found := m.current[source]
	if !found {
		if result, found = m.previous[source]; !found {
			result.value, result.err = build()
		}
		if m.current == nil {
			m.current = map[string]built[T]{}
		}
		m.current[source] = result
	}
	return result.value, result.err
}

func (m *memo[T]) forgetUnused() { m.previous, m.current = m.current, nil }
