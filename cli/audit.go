package cli

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/grantway/grantway/runtime/audit"
	"github.com/grantway/grantway/runtime/fault"
)

type auditOptions struct {
	report       reportFlags
	filter       audit.Filter
	since, until moment
}

func newAuditCommand() *cobra.Command {
	o := auditOptions{since: moment{past: true}, until: moment{past: true}}
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Show who called what, for whom, and how it ended",
		Long:  `Show the newest records of a gateway's audit log, oldest first.`,
		Example: `  # A tenant in a cluster
  grantway audit -n acme --owner marketing --since 24h

  # A standalone gateway, running or not
  grantway audit --data grantway-data --outcome permission_denied -o json`,
		Args: cobra.NoArgs,
		RunE: o.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&o.filter.Caller, "caller", "", "only this `CALLER`, such as agent:atlas or anonymous")
	flags.StringVar(&o.filter.Owner, "owner", "", "only calls on behalf of this `OWNER`")
	flags.StringVar(&o.filter.Grant, "grant", "", "only calls under this `GRANT`")
	flags.StringVar(&o.filter.Tool, "tool", "", "only calls of this `TOOL`")
	flags.StringVar(&o.filter.Outcome, "outcome", "", "only this `OUTCOME`: ok, or an error's code")
	flags.Var(&o.since, "since", "only from this `TIME` on: 90m, 7d or 2030-01-31T09:00:00Z")
	flags.Var(&o.until, "until", "only before this `TIME`")
	flags.BoolVar(&o.filter.Failed, "failed", false, "only calls that were refused or failed")
	flags.StringVar(&o.filter.Text, "search", "", "only records in which a field is this `TEXT`, such as a request's or a conversation's id")
	flags.IntVar(&o.filter.Limit, "limit", audit.DefaultLimit, "show the newest `N` records")
	o.report.addTo(cmd)
	completeFlag(cmd, "caller", o.report.callerNames())
	completeFlag(cmd, "grant", o.report.grantNames())
	completeFlag(cmd, "tool", o.report.toolNames())
	return cmd
}

func (o *auditOptions) run(cmd *cobra.Command, _ []string) error {
	if o.filter.Limit < 1 || o.filter.Limit > audit.MaxLimit {
		return fmt.Errorf("--limit must be from 1 to %d", audit.MaxLimit)
	}
	// A misspelt outcome would read as an empty log.
	if outcome := o.filter.Outcome; !slices.Contains([]string{"", audit.OutcomeOK, audit.OutcomeInputRequired}, outcome) && fault.Code(outcome).Status() == 0 {
		return fmt.Errorf("--outcome takes ok or an error's code, such as permission_denied, not %q; --failed shows all errors", outcome)
	}
	o.filter.Since, o.filter.Until, o.filter.Caller = o.since.Time, o.until.Time, callerName(o.filter.Caller)
	columns := []string{"TIME", "CALLER", "OWNER", "GRANT", "TOOL", "VIA", "MS", "OUTCOME"}
	return showList(cmd, &o.report, "/admin/audit?"+o.filter.Query().Encode(), "No records match.", columns, auditRow)
}

func auditRow(r audit.Record) []string {
	outcome := r.Outcome
	if r.Count > 1 {
		outcome += fmt.Sprintf(" (%d times)", r.Count)
	}
	return []string{r.Time.Local().Format(time.RFC3339), r.Caller, r.Owner, r.Grant, r.Tool, r.Via, strconv.FormatFloat(r.DurationMS, 'f', 1, 64), outcome}
}
