package ops

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/call"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/protocol"
)

// Status is one resource, as the gateway has it.
type Status struct {
	Kind     string                  `json:"kind"`
	Name     string                  `json:"name"`
	Ready    bool                    `json:"ready"`
	Reason   string                  `json:"reason"`
	Message  string                  `json:"message"`
	Warnings []string                `json:"warnings,omitempty"`
	Withheld []v1alpha1.WithheldTool `json:"withheld,omitempty"`
}

var kindOrder = []string{
	v1alpha1.KindTenant, v1alpha1.KindMcpServer, v1alpha1.KindModelProfile, v1alpha1.KindRateLimitPolicy, v1alpha1.KindAgent, v1alpha1.KindToolGrant,
}

func (l Live) status(_ *http.Request, state *call.State) (any, error) {
	// A report is as of its compilation, and the clock alone can end a token or a grant.
	report, now := l.Report(), time.Now()
	statuses := report.Statuses
	if !report.ChangesAt.IsZero() && !now.Before(report.ChangesAt) {
		statuses = l.asOf(now, state, statuses)
	}

	all := make([]Status, 0, len(statuses))
	for ref, status := range statuses {
		next := Status{Kind: ref.Kind, Name: ref.Name, Ready: status.Ready(), Reason: status.Reason, Message: status.Message, Withheld: status.Withheld}
		for _, warning := range status.Warnings {
			next.Warnings = append(next.Warnings, warning.String())
		}
		if ref.Kind == v1alpha1.KindTenant && status.Ready() {
			next.Message = fmt.Sprintf("Grantway %s serves it at %s", protocol.Version, state.Settings.URL)
		}
		if lost := l.Pipeline.LostContact(); ref.Kind == v1alpha1.KindTenant && !lost.IsZero() {
			next.Warnings = append(next.Warnings, "the gateway may have missed changes since "+lost.UTC().Format(time.RFC3339))
		}
		all = append(all, next)
	}
	slices.SortFunc(all, func(a, b Status) int {
		return cmp.Or(cmp.Compare(slices.Index(kindOrder, a.Kind), slices.Index(kindOrder, b.Kind)), cmp.Compare(a.Name, b.Name))
	})
	return all, nil
}

// asOf compiles anew. It keeps the servers' statuses, which depend on the ages that only the gateway's own run has.
func (l Live) asOf(now time.Time, state *call.State, earlier map[policy.Ref]*policy.Status) map[policy.Ref]*policy.Status {
	resources := *l.Resources()
	resources.Issued = state.Issued
	_, report := new(policy.Compiler).Compile(resources, l.Catalog(), now)
	for ref, status := range earlier {
		if ref.Kind == v1alpha1.KindMcpServer {
			report.Statuses[ref] = status
		}
	}
	return report.Statuses
}
