package cli

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/grantway/grantway/runtime/audit"
	"github.com/grantway/grantway/runtime/store"
)

type auditOptions struct {
	cluster clusterFlags
	dataDir string
	filter  audit.Filter
	since   string
	output  string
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
	flags.StringVar(&o.dataDir, "data", "", "read a standalone gateway's `DIR`, and not a cluster")
	flags.StringVar(&o.filter.Caller, "caller", "", "only this `CALLER`, such as agent:atlas or anonymous")
	flags.StringVar(&o.filter.Owner, "owner", "", "only calls on behalf of this `OWNER`")
	flags.StringVar(&o.filter.Grant, "grant", "", "only calls under this `GRANT`")
	flags.StringVar(&o.filter.Tool, "tool", "", "only calls of this `TOOL`")
	flags.StringVar(&o.filter.Outcome, "outcome", "", "only this `OUTCOME`: ok, or an error's code")
	flags.StringVar(&o.since, "since", "", "only from this `TIME` on: 90m, 24h or 2030-01-31T09:00:00Z")
	flags.IntVar(&o.filter.Limit, "limit", audit.DefaultLimit, "show the newest `N` records")
	flags.StringVarP(&o.output, "output", "o", "table", "`FORMAT`: table or json")
	o.cluster.addTo(cmd)
	cmd.MarkFlagsMutuallyExclusive("data", "namespace")
	return cmd
}

func (o *auditOptions) run(cmd *cobra.Command, _ []string) (err error) {
	switch {
	case o.output != "table" && o.output != "json":
		return fmt.Errorf("-o takes table or json, not %q", o.output)
	case o.filter.Limit < 1 || o.filter.Limit > audit.MaxLimit:
		return fmt.Errorf("--limit must be from 1 to %d", audit.MaxLimit)
	}
	if o.filter.Since, err = parseSince(o.since); err != nil {
		return err
	}

	read := o.readCluster
	if o.dataDir != "" {
		read = o.readDataDir
	}
	records, err := read(cmd.Context())
	switch {
	case err != nil:
		return err
	case o.output == "json":
		return printJSON(cmd.OutOrStdout(), records)
	case len(records) == 0:
		fmt.Fprintln(cmd.ErrOrStderr(), "No records match.")
		return nil
	}
	return printAuditTable(cmd.OutOrStdout(), records)
}

func (o *auditOptions) readDataDir(ctx context.Context) ([]audit.Record, error) {
	db, err := store.OpenExisting(ctx, o.dataDir)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	return db.Audit(ctx, o.filter)
}

func (o *auditOptions) readCluster(ctx context.Context) (records []audit.Record, err error) {
	config, namespace, err := o.cluster.load("use --data DIR")
	if err != nil {
		return nil, err
	}
	err = askGateway(ctx, config, namespace, "/admin/audit?"+o.filter.Query().Encode(), &records)
	return records, err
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

func printAuditTable(out io.Writer, records []audit.Record) error {
	rows := [][]string{{"TIME", "CALLER", "OWNER", "GRANT", "TOOL", "VIA", "MS", "OUTCOME"}}
	for _, r := range records {
		outcome := r.Outcome
		if r.Count > 1 {
			outcome += fmt.Sprintf(" (%d times)", r.Count)
		}
		rows = append(rows, []string{
			r.Time.Local().Format(time.RFC3339), r.Caller, r.Owner, r.Grant, r.Tool, r.Via, strconv.FormatFloat(r.DurationMS, 'f', 1, 64), outcome,
		})
	}
	return printTable(out, rows)
}
