// Command grantway-bridge runs in a hosted server's pod, and admits only the tenant's gateway.
//
//	grantway-bridge install PATH                  copies itself, for a container whose image lacks it
//	grantway-bridge stdio [FLAGS] -- COMMAND...   runs a stdio server
//	grantway-bridge http PORT                     stands in front of an HTTP server on localhost
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/go-logr/logr"

	"github.com/grantway/grantway/runtime/bridge"
)

// drainTimeout is how long calls may go on once the pod is to stop.
const drainTimeout = 20 * time.Second

var errUsage = errors.New("usage: grantway-bridge install PATH | stdio [FLAGS] -- COMMAND... | http PORT")

func main() {
	log := logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, nil))
	if err := run(log, os.Args[1:]); err != nil {
		log.Error(err, "The bridge stopped")
		os.Exit(1)
	}
}

func run(log logr.Logger, args []string) error {
	if len(args) < 2 {
		return errUsage
	}
	if args[0] == "install" {
		return install(args[1])
	}
	credential := os.Getenv(bridge.CredentialVariable)
	if credential == "" {
		return fmt.Errorf("%s is not set", bridge.CredentialVariable)
	}
	if err := errors.Join(os.Unsetenv(bridge.CredentialVariable), bridge.HideFromChildren()); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()

	switch args[0] {
	case "stdio":
		options, err := stdioOptions(log, args[1:])
		if err != nil {
			return err
		}
		stdio := bridge.NewStdio(options)
		defer stdio.Close()
		return serve(ctx, credential, stdio)
	case "http":
		port, err := strconv.Atoi(args[1])
		if err != nil {
			return errUsage
		}
		proxy := bridge.NewProxy(port)
		proxy.AwaitServer(ctx) // the pod is ready once the bridge listens
		return serve(ctx, credential, proxy)
	default:
		return errUsage
	}
}

func install(path string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	program, err := os.ReadFile(self)
	if err != nil {
		return err
	}
	return os.WriteFile(path, program, 0o755)
}

func stdioOptions(log logr.Logger, args []string) (bridge.Options, error) {
	options := bridge.Options{Log: log}
	flags := flag.NewFlagSet("stdio", flag.ContinueOnError)
	flags.BoolVar(&options.Shared, "shared", false, "give all callers one process")
	flags.IntVar(&options.MaxProcesses, "max-processes", 1, "the most processes that serve callers")
	flags.DurationVar(&options.IdleTimeout, "idle-timeout", time.Minute, "how long an unused process is kept")
	flags.Func("secret", "a variable's `NAME` whose value is kept out of the log; may be repeated", func(name string) error {
		value := strings.TrimSpace(os.Getenv(name)) // as for every secretKeyRef
		options.Secrets = append(options.Secrets, value)
		return os.Setenv(name, value)
	})
	if flags.Parse(args) != nil || flags.NArg() == 0 {
		return options, errUsage
	}
	options.Command, options.Env = flags.Args(), os.Environ()
	return options, nil
}

func serve(ctx context.Context, credential string, handler bridge.Handler) error {
	listener, err := net.Listen("tcp", ":"+strconv.Itoa(bridge.Port))
	if err != nil {
		return err
	}
	server, failed := bridge.NewServer(credential, handler), make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	_ = server.Shutdown(draining) // what has not finished by now is cut off
	return nil
}
