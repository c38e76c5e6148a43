package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"

	"github.com/grantway/grantway/cli/folderlock"
	"github.com/grantway/grantway/cli/proxyflag"
	"github.com/grantway/grantway/cli/reach"
	"github.com/grantway/grantway/runtime/gateway"
)

const (
	defaultListen = "127.0.0.1:8080"
	// databaseVariable keeps a password out of the process list.
	databaseVariable = "GRANTWAY_DATABASE_URL"
)

func newServeCommand() *cobra.Command {
	var (
		paths                       []string
		listen, opsListen, database string
		options                     gateway.Options
	)
	cmd := &cobra.Command{
		Use:   "serve -f PATH...",
		Short: "Run a gateway from files, without a cluster",
		Long: `Run one tenant's gateway from manifests, and reload them when they change.

A bad file stops the start. If a file goes bad later, its Agents and ToolGrants
are withdrawn, and its other resources keep their last good form.`,
		Example: `  grantway serve -f config/samples/swarm
  grantway serve -f /etc/grantway --listen :8080 --data /var/lib/grantway --trusted-proxies 10.0.0.0/8`,
		RunE: func(cmd *cobra.Command, morePaths []string) error {
			options.Log, options.Stdout = newLogger(cmd, slog.LevelInfo), cmd.OutOrStdout()
			paths = slices.Concat(paths, morePaths)
			source, err := openFiles(cmd.Context(), paths, cmd.ErrOrStderr(), options.Log)
			if err != nil {
				return err
			}
			options.Source, options.Tenant = source, source.Initial().Tenant.Name

			if database = cmp.Or(database, os.Getenv(databaseVariable)); database != "" {
				options.Database = func() (string, error) { return database, nil }
				options.RememberDatabase = true
			}
			if options.Listener, err = listenOn(listen, "--listen"); err != nil {
				return err
			}
			if opsListen != "" {
				if options.OpsListener, err = listenOn(opsListen, "--ops-listen"); err != nil {
					return err
				}
			}
			return runStandalone(cmd.Context(), options, paths)
		},
	}
	addPathsFlag(cmd, &paths)
	flags := cmd.Flags()
	flags.StringVar(&listen, "listen", defaultListen, "`ADDR` for MCP and REST")
	flags.StringVar(&opsListen, "ops-listen", "127.0.0.1:9090", "`ADDR` for /healthz, /readyz and /metrics; empty for a free port on loopback")
	flags.StringVar(&options.DataDir, "data", "grantway-data", "`DIR` that holds the store and the databases of sql tools")
	flags.StringVar(&database, "database", "", "keep the store in PostgreSQL at this `URL`, which several gateways can share (default $"+databaseVariable+")")
	flags.StringVar(&options.KeyFile, "key-file", "", "`FILE` with the key that owners' credentials are stored under, the same for all that share a database (default: one made in the data folder)")
	flags.Var((*proxyflag.Prefixes)(&options.TrustedProxies), "trusted-proxies", proxyflag.Usage)
	return cmd
}

// runStandalone runs a gateway that the other commands can find by its data folder.
func runStandalone(ctx context.Context, options gateway.Options, manifests []string) error {
	release, err := folderlock.Take(options.DataDir)
	if err != nil {
		return err
	}
	defer release()
	if options.OpsListener == nil {
		if options.OpsListener, err = listenOn("127.0.0.1:0", "--ops-listen"); err != nil {
			return err
		}
	}
	address := reach.Address{AdminURL: gateway.LocalURL(options.OpsListener), PublicURL: gateway.LocalURL(options.Listener)}
	for _, path := range manifests {
		if path, err = filepath.Abs(path); err != nil {
			return err
		}
		address.Manifests = append(address.Manifests, path)
	}
	var withdraw func()
	if options.AdminTokenFile, withdraw, err = reach.Announce(options.DataDir, address); err != nil {
		return err
	}
	defer withdraw()
	return gateway.Run(ctx, options)
}

func newLogger(cmd *cobra.Command, level slog.Level) logr.Logger {
	return logr.FromSlogHandler(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: level}))
}

func listenOn(address, flag string) (net.Listener, error) {
	// To net.Listen, an empty address means every interface.
	if address == "" {
		return nil, fmt.Errorf("%s needs an address, such as %s", flag, defaultListen)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with %s", err, flag)
	}
	return listener, nil
}
