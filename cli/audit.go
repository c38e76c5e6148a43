package cli

import (
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/grantway/grantway/runtime/audit"
)

type auditOptions struct {
	report reportFlags
	filter audit.Filter
	since  string
}

func newAuditCommand() *cobra.Command {
	var o auditOptions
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
	flags.StringVar(&o.since, "since", "", "only from this `TIME` on: 90m, 24h or 2030-01-31T09:00:00Z")
	flags.IntVar(&o.filter.Limit, "limit", audit.DefaultLimit, "show the newest `N` records")
	o.report.addTo(cmd)
	return cmd
}

func (o *auditOptions) run(cmd *cobra.Command, _ []string) (err error) {
	if o.filter.Limit < 1 || o.filter.Limit > audit.MaxLimit {
		return fmt.Errorf("--limit must be from 1 to %d", audit.MaxLimit)
	}
	if o.filter.Since, err = parseSince(o.since); err != nil {
		return err
	}
	columns := []string{"TIME", "CALLER", "OWNER", "GRANT", "TOOL", "VIA", "MS", "OUTCOME"}
	return showList(cmd, &o.report, "/admin/audit?"+o.filter.Query().Encode(), "No records match.", columns, auditRow)
}

func parseSince(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if ago, err := time.ParseDuration(text); err == nil && ago > 0 {
		return time.Now().Add(-ago), nil
	}
	since, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return since, fmt.Errorf("--since takes a duration such as 24h or a time such as 2030-01-31T09:00:00Z, not %q", text)
	}
	return since, nil
}

func auditRow(r audit.Record) []string {
	outcome := r.Outcome
	if r.Count > 1 {
		outcome += fmt.Sprintf(" (%d times)", r.Count)
	}
	return []string{r.Time.Local().Format(time.RFC3339), r.Caller, r.Owner, r.Grant, r.Tool, r.Via, strconv.FormatFloat(r.DurationMS, 'f', 1, 64), outcome}
}
