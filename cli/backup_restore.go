package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/grantway/grantway/cli/folderlock"
	"github.com/grantway/grantway/cli/terminal"
	"github.com/grantway/grantway/runtime/backup"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/store"
)

type restoreFlags struct {
	tenantFlags
	replace bool
	access  choice
}

func newRestoreCommand() *cobra.Command {
	f := restoreFlags{access: choice{allowed: []string{"keep", "revoke"}}}
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Put a backup in the place of a tenant's store",
		Long: `Restore a backup into a cluster's running gateway, or into a data folder whose gateway
is stopped. Either may be on SQLite or PostgreSQL, and the folder may be new.

Over a store that exists this needs --replace, and first saves that store beside FILE.
The audit log loses no record, and what the store knows to be revoked stays revoked.

A backup can't know what was revoked after it was taken. If it holds grants that
owners issued, or registered agents, --access must say what becomes of them.`,
		Example: `  grantway restore acme.tar.gz -n acme --replace --access revoke
  grantway restore acme.tar.gz --data new-folder --access keep`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.restore(cmd, args[0]) },
	}
	f.addTo(cmd)
	cmd.Flags().BoolVar(&f.replace, "replace", false, "replace the store that is there, after saving it beside FILE")
	cmd.Flags().Var(&f.access, "access", "`WHAT` becomes of the backup's issued grants and registered agents: keep them, or revoke them for good")
	completeFlag(cmd, "access", oneOf(f.access.allowed...))
	return cmd
}

func (f *restoreFlags) restore(cmd *cobra.Command, file string) error {
	contents, err := checkBackup(file)
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	taken := contents.Time.Local().Format(time.RFC3339)
	if contents.Grants+contents.Agents > 0 && f.access.value == "" {
		return fmt.Errorf("the backup holds %s and %s, and any of them may have been revoked since %s; add --access revoke to end them all, or --access keep to put them in force",
			terminal.Counted(contents.Grants, "issued grant"), terminal.Counted(contents.Agents, "registered agent"), taken)
	}
	hasData, put := true, f.restoreInCluster
	if f.dataDir != "" {
		release, err := folderlock.Take(f.dataDir)
		if err != nil {
			return err
		}
		defer release()
		db, err := store.OpenExisting(cmd.Context(), f.dataDir)
		if errors.Is(err, fs.ErrNotExist) {
			hasData = backup.HasSQLFiles(f.dataDir)
			db, err = store.Open(cmd.Context(), store.Location{Dir: f.dataDir}, contents.Tenant)
		}
		if err != nil {
			return fmt.Errorf("%w; if that store is lost, restore into a new folder", err)
		}
		defer db.Close()
		put = func(ctx context.Context, archive io.Reader) (store.Restored, error) {
			return backup.Restore(ctx, archive, db, f.dataDir, f.access.value == "keep")
		}
	}
	if hasData {
		if err := f.saveReplaced(cmd, file); err != nil {
			return err
		}
	}

	archive, err := os.Open(file)
	if err != nil {
		return err
	}
	defer archive.Close()
	done := terminal.Progress(cmd.ErrOrStderr(), "Restoring")
	restored, err := put(cmd.Context(), archive)
	if done(); err != nil {
		return err
	}
	terminal.Say(cmd.OutOrStdout(), "Restored the tenant %s as of %s. Credits spent since then are forgotten, and a call whose key is newer would run again.", contents.Tenant, taken)
	reportAccess(cmd.OutOrStdout(), contents, restored)
	return nil
}

func (f *restoreFlags) saveReplaced(cmd *cobra.Command, file string) error {
	if !f.replace {
		return errors.New("this would replace the store that is there; add --replace, which saves it beside the backup first")
	}
	saved := strings.TrimSuffix(file, ".tar.gz") + ".replaced-" + time.Now().UTC().Format("20060102T150405.000Z") + ".tar.gz"
	if _, err := saveBackup(cmd, &f.tenantFlags, saved); err != nil {
		return fmt.Errorf("nothing was restored, since the store that is there can't be saved first; if it is damaged, restore into a new folder or volume: %w", err)
	}
	terminal.Say(cmd.OutOrStdout(), "Saved the store that was there in %s.", saved)
	return nil
}

func (f *restoreFlags) restoreInCluster(ctx context.Context, archive io.Reader) (restored store.Restored, err error) {
	gateway, err := f.gateway(ctx)
	if err != nil {
		return restored, err
	}
	defer gateway.Close()
	answer, err := gateway.Open(ctx, http.MethodPost, "/admin/restore?access="+f.access.value, archive)
	if err != nil {
		return restored, err
	}
	defer answer.Close()
	err = json.NewDecoder(answer).Decode(&restored)
	return restored, err
}

func reportAccess(out io.Writer, contents store.Contents, restored store.Restored) {
	if grants, agents := contents.Grants-len(restored.Grants), contents.Agents-len(restored.Agents); grants+agents > 0 {
		terminal.Say(out, "Not in force: %s and %s of the backup's.", terminal.Counted(grants, "issued grant"), terminal.Counted(agents, "registered agent"))
	}
	if len(restored.Grants)+len(restored.Agents) > 0 {
		terminal.Say(out, "These are in force, though they may have been revoked after the backup. End any with `grant revoke` or `agent disable`:")
	}
	for _, name := range restored.Grants {
		terminal.Say(out, "  %s", name)
	}
	for _, id := range restored.Agents {
		terminal.Say(out, "  %s", policy.RegisteredPrefix+id)
	}
	if contents.Sealed > 0 && len(restored.Grants) > 0 {
		terminal.Say(out, "Owners' credentials work only under the key that the gateway had then: %s.", whereTheKeyIs)
	}
}
