package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/cli/terminal"
	"github.com/grantway/grantway/runtime/backup"
	"github.com/grantway/grantway/runtime/store"
)

const whereTheKeyIs = "the Secret " + v1alpha1.KeySecretName + ", or standalone credentials.key or --key-file"

func newBackupCommand() *cobra.Command {
	var tenant tenantFlags
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Save a tenant's store and its sql tools' SQLite files, while it serves",
		Long: `Save a tenant's balances, keys, audit log, issued grants and registered agents, from
SQLite or PostgreSQL, and the SQLite files of its sql tools, in one new .tar.gz file.

Resources and Secrets are not in it, nor is the key that owners' credentials are
stored under: ` + whereTheKeyIs + `.`,
		Example: `  grantway backup acme.tar.gz -n acme
  grantway backup acme.tar.gz --data grantway-data`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			contents, err := saveBackup(cmd, &tenant, args[0])
			if err != nil {
				return err
			}
			terminal.Say(cmd.OutOrStdout(), "Saved the tenant %s as of %s in %s.", contents.Tenant, contents.Time.Local().Format(time.RFC3339), args[0])
			if contents.Sealed > 0 {
				terminal.Say(cmd.ErrOrStderr(), "Owners' credentials are in %s, and their key is not in this file. Keep a copy of it elsewhere: %s.",
					terminal.Counted(contents.Sealed, "grant"), whereTheKeyIs)
			}
			return nil
		},
	}
	tenant.addTo(cmd)
	return cmd
}

// saveBackup gives a file its name only once it is whole and on disk.
func saveBackup(cmd *cobra.Command, tenant *tenantFlags, file string) (store.Contents, error) {
	defer terminal.Progress(cmd.ErrOrStderr(), "Taking a backup")()
	if _, err := os.Lstat(file); !errors.Is(err, fs.ErrNotExist) {
		return store.Contents{}, fmt.Errorf("%s exists, and a backup replaces no file; choose another name", file)
	}
	draft, err := os.CreateTemp(filepath.Dir(file), ".grantway-backup-")
	if err != nil {
		return store.Contents{}, err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	if err := errors.Join(writeBackup(cmd.Context(), tenant, draft), draft.Sync(), draft.Close()); err != nil {
		return store.Contents{}, err
	}
	contents, err := checkBackup(draft.Name())
	if err != nil {
		return contents, err
	}
	return contents, os.Rename(draft.Name(), file)
}

func writeBackup(ctx context.Context, tenant *tenantFlags, to io.Writer) error {
	if tenant.dataDir != "" {
		db, err := store.OpenExisting(ctx, tenant.dataDir)
		if err != nil {
			return err
		}
		defer db.Close()
		return backup.Write(ctx, to, db, tenant.dataDir)
	}
	gateway, err := tenant.gateway(ctx)
	if err != nil {
		return err
	}
	defer gateway.Close()
	archive, err := gateway.Open(ctx, http.MethodGet, "/admin/backup", nil)
	if err != nil {
		return err
	}
	defer archive.Close()
	_, err = io.Copy(to, archive)
	return err
}

func checkBackup(file string) (store.Contents, error) {
	archive, err := os.Open(file)
	if err != nil {
		return store.Contents{}, err
	}
	defer archive.Close()
	return backup.Check(archive)
}
