// Command grantway-gateway is one tenant's gateway, as the operator runs it in a pod.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/grantway/grantway/cli/proxyflag"
	"github.com/grantway/grantway/runtime/gateway"
	"github.com/grantway/grantway/runtime/source/cluster"
)

func main() {
	log := logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, nil))
	klog.SetLogger(log)
	if err := run(log); err != nil {
		log.Error(err, "The gateway stopped")
		os.Exit(1)
	}
}

func run(log logr.Logger) error {
	tenant := cluster.Options{Log: log}
	options := gateway.Options{Log: log, Stdout: os.Stdout}
	flag.StringVar(&tenant.Tenant, "tenant", "", "the Tenant's name")
	flag.StringVar(&tenant.Namespace, "namespace", "", "the tenant's namespace")
	flag.Func("tenant-defaults", "a Tenant spec as `JSON`, for the fields that the Tenant leaves out", func(value string) error {
		return json.Unmarshal([]byte(value), &tenant.TenantDefaults)
	})
	flag.Var((*proxyflag.Prefixes)(&options.TrustedProxies), "trusted-proxies", proxyflag.Usage)
	flag.StringVar(&options.DataDir, "data", "/data", "the folder that holds the store")
	flag.StringVar(&options.AdminTokenFile, "admin-token-file", "", "the file with the token that opens the admin routes")
	flag.StringVar(&options.KeyFile, "key-file", "", "the file with the key that owners' credentials are stored under")
	flag.Func("database-file", "the `FILE` with the URL of the PostgreSQL store", func(file string) error {
		options.Database = func() (string, error) {
			url, err := os.ReadFile(file)
			return string(url), err
		}
		return nil
	})
	listen := flag.String("listen", ":8080", "the address for MCP and REST")
	opsListen := flag.String("ops-listen", ":9090", "the address for health, metrics and the admin routes")
	kubeconfig := flag.String("kubeconfig", "", "the `FILE` by which to reach the API server from outside a pod")
	flag.Parse()
	if tenant.Tenant == "" || tenant.Namespace == "" {
		return errors.New("--tenant and --namespace are required")
	}
	options.Tenant = tenant.Tenant

	config, err := rest.InClusterConfig()
	if *kubeconfig != "" {
		config, err = clientcmd.BuildConfigFromFlags("", *kubeconfig)
	}
	if err != nil {
		return fmt.Errorf("this command runs in a pod, or with --kubeconfig; without a cluster, use `grantway serve`: %w", err)
	}
	source, err := cluster.New(config, tenant)
	if err != nil {
		return err
	}
	options.Source, options.Reviewer = source, source
	if options.Listener, err = net.Listen("tcp", *listen); err != nil {
		return err
	}
	if options.OpsListener, err = net.Listen("tcp", *opsListen); err != nil {
		return err
	}

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	return gateway.Run(ctx, options)
}
