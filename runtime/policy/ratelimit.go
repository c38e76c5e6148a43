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

// anonymousLimit is built in. Its name has a colon, so that no resource can share its counter.
var anonymousLimit = &rateLimit{
	name:    "builtin:anonymous",
	per:     v1alpha1.PerIP,
	windows: []Counter{{CounterKey{Window: time.Minute}, 120}},
}

// Usage is a request as rate limits see it.
type Usage struct {
	Caller  *Caller
	Address netip.Addr
	// Tool is nil for a list, and Grant for anything that runs under none.
	Tool  *Tool
	Grant *Grant
}

// AppendCounters appends every counter that the request counts against.
// All requests get them in one order, in which they can be locked.
func (u Usage) AppendCounters(counters []Counter) []Counter {
	builtin := u.Caller.Anonymous()
	for _, limit := range u.Caller.rateLimits {
		if limit.appliesTo(u.Tool) {
			counters = limit.appendCounters(counters, u)
			builtin = builtin && !limit.onlyAnonymous()
		}
	}
	if builtin {
		counters = anonymousLimit.appendCounters(counters, u)
	}
	return counters
}

func (l *rateLimit) appliesTo(tool *Tool) bool {
	if tool == nil {
		return slices.Contains(l.operations, v1alpha1.OperationList)
	}
	return slices.Contains(l.operations, v1alpha1.OperationCall) && (len(l.permissions) == 0 || covers(l.permissions, tool.Permission))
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
		return v1alpha1.PerIP, netip.PrefixFrom(u.Address, ipv6Network).Masked().String()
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
		c.rateLimits = append(c.rateLimits, limit)

		status := c.newStatus(v1alpha1.KindRateLimitPolicy, resource.Name)
		status.Limits = strings.Join(summary, ", ")
		c.warnUnknownSubjects(spec.Subjects, status)
		c.warnUnmatched(spec.Permissions, status, "spec.permissions")
		status.conclude(ReasonReady, "The limits are in force.")
	}
	slices.SortFunc(c.rateLimits, func(a, b *rateLimit) int { return strings.Compare(a.name, b.name) })
}

func (c *compilation) rateLimitsFor(subjects []v1alpha1.Subject) []*rateLimit {
	var limits []*rateLimit
	for _, limit := range c.rateLimits {
		if len(limit.subjects) == 0 || slices.ContainsFunc(limit.subjects, func(s v1alpha1.Subject) bool { return slices.Contains(subjects, s) }) {
			limits = append(limits, limit)
		}
	}
	return limits
}
