// Command grantway-operator runs a gateway for each Tenant of a cluster.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/grantway/grantway/controllers"
	"github.com/grantway/grantway/controllers/observe"
	"github.com/grantway/grantway/controllers/render"
)

func main() {
	if err := run(signals.SetupSignalHandler()); err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "grantway-operator:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	options, err := parseFlags(ctx, os.Args[1:], os.Stderr)
	if err != nil {
		return err
	}
	// The heap is mostly a cache of the cluster, which need not be given as much again for garbage.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
	logger := logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, nil))
	log.SetLogger(logger)
	klog.SetLogger(logger)

	cluster, err := config.GetConfig()
	if err != nil {
		return err
	}
	mgr, err := controllers.NewManager(ctx, cluster, manager.Options{
		Metrics:                       metricsserver.Options{BindAddress: options.metricsListen},
		HealthProbeBindAddress:        options.healthListen,
		LeaderElection:                true,
		LeaderElectionID:              "grantway-operator",
		LeaderElectionNamespace:       options.OperatorNamespace,
		LeaderElectionReleaseOnCancel: true,
	}, options.Settings, observe.OverHTTP(render.OpsPort))
	if err != nil {
		return err
	}
	if err := errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("ping", healthz.Ping)); err != nil {
		return err
	}
	return mgr.Start(ctx)
}
