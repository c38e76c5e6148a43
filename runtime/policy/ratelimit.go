package policy

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/grantway/grantway/api/v1alpha1"
)

// ipv6Network is the prefix that one subscriber holds, and can pick any address from.
const ipv6Network = 64

// CounterKey names a counter. It leaves the count out, so that editing a count keeps what was used.
type CounterKey struct {
	Policy string
	// Per and Subject say whose counter it is, such as Grant and a grant's name.
	Per     v1alpha1.Per
	Subject string
	Window  time.Duration
}

// Counter is one limit that a request must find room in.
type Counter struct {
	CounterKey
	Count int64
}

type rateLimit struct {
	name        string
	operations  []v1alpha1.Operation
	permissions []v1alpha1.Permission
	subjects    []v1alpha1.Subject
	per         v1alpha1.Per
	windows     []Counter // with only Window and Count set, shortest first
}

// The built-in limits. Their names have a colon, so that no resource can share their counters.
var (
	anonymousLimit = &rateLimit{name: "builtin:anonymous", per: v1alpha1.PerIP, windows: []Counter{{CounterKey{Window: time.Minute}, 120}}}
	registerLimit  = &rateLimit{name: "builtin:register", per: v1alpha1.PerIP, windows: []Counter{{CounterKey{Window: time.Hour}, 5}}}
	runLimit       = &rateLimit{name: "builtin:run", per: v1alpha1.PerCaller, windows: []Counter{{CounterKey{Window: time.Minute}, 5}}}
)

// Usage is a request as rate limits see it.
type Usage struct {
	Operation v1alpha1.Operation
	Caller    *Caller
	Address   netip.Addr
	// Tool is set for a call, and Grant for one that runs under a grant.
	Tool  *Tool
	Grant *Grant
}

// AppendCounters appends every counter that the request counts against.
// All requests get them in one order, in which they can be locked.
func (u Usage) AppendCounters(counters []Counter) []Counter {
	builtin := u.builtinLimit()
	for _, limit := range u.Caller.rateLimits {
		if limit.appliesTo(u) {
			if counters = limit.appendCounters(counters, u); limit.replaces(builtin) {
				builtin = nil
			}
		}
	}
	if builtin != nil {
		counters = builtin.appendCounters(counters, u)
	}
	return counters
}

func (u Usage) builtinLimit() *rateLimit {
	switch {
	case u.Operation == v1alpha1.OperationRegister:
		return registerLimit
	case u.Operation == v1alpha1.OperationRun:
		return runLimit
	case u.Caller.Anonymous():
		return anonymousLimit
	default:
		return nil
	}
}

func (l *rateLimit) appliesTo(u Usage) bool {
	return slices.Contains(l.operations, u.Operation) && (u.Tool == nil || len(l.permissions) == 0 || covers(l.permissions, u.Tool.Permission))
}

// replaces reports whether a policy that applies to a request is aimed at its built-in limit alone.
func (l *rateLimit) replaces(builtin *rateLimit) bool {
	if builtin == anonymousLimit {
		return l.onlyAnonymous()
	}
	return len(l.operations) == 1
}

func (l *rateLimit) onlyAnonymous() bool {
	return len(l.subjects) > 0 && !slices.ContainsFunc(l.subjects, func(s v1alpha1.Subject) bool { return s != anonymousSubject })
}

func (l *rateLimit) appendCounters(counters []Counter, u Usage) []Counter {
	per, subject := u.countedAs(l.per)
	for _, counter := range l.windows {
		counter.Policy, counter.Per, counter.Subject = l.name, per, subject
		counters = append(counters, counter)
	}
	return counters
}

func (u Usage) countedAs(per v1alpha1.Per) (v1alpha1.Per, string) {
	switch {
	case per == v1alpha1.PerTenant:
		return per, ""
	case per == v1alpha1.PerGrant && u.Grant != nil:
		return per, u.Grant.Name
	case per == v1alpha1.PerOwner && u.Grant != nil:
		return per, u.Grant.Owner
	case per != v1alpha1.PerIP && !u.Caller.Anonymous():
		return v1alpha1.PerCaller, u.Caller.Name
	case u.Address.Is6():
		return v1alpha1.PerIP, NetworkOf(u.Address).String()
	default:
		return v1alpha1.PerIP, u.Address.String()
	}
}

func (c *compilation) compileRateLimits() {
	for _, resource := range c.Limits {
		spec := &resource.Spec
		limit := &rateLimit{
			name: resource.Name, operations: spec.Operations, permissions: spec.Permissions,
			subjects: spec.Subjects, per: cmp.Or(spec.Per, v1alpha1.PerCaller),
		}
		if len(limit.operations) == 0 {
			limit.operations = []v1alpha1.Operation{v1alpha1.OperationCall}
		}
		var summary []string
		for _, window := range spec.Limits {
			limit.windows = append(limit.windows, Counter{CounterKey{Window: window.Window.Or(0)}, window.Count})
			summary = append(summary, fmt.Sprintf("%d/%s", window.Count, window.Window))
		}
		slices.SortFunc(limit.windows, func(a, b Counter) int { return cmp.Compare(a.Window, b.Window) })
		c.snapshot.rateLimits = append(c.snapshot.rateLimits, limit)

		status := c.newStatus(v1alpha1.KindRateLimitPolicy, resource.Name)
		status.Limits = strings.Join(summary, ", ")
		c.warnUnknownSubjects(spec.Subjects, status, "spec.subjects")
		c.warnUnmatched(spec.Permissions, status, "spec.permissions")
		status.conclude(ReasonReady, "The limits are in force.")
	}
	slices.SortFunc(c.snapshot.rateLimits, func(a, b *rateLimit) int { return strings.Compare(a.name, b.name) })
}
