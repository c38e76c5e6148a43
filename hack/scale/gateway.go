package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/grantway/grantway/hack/rig"
)

const startPatience = 3 * time.Minute

// gateway is a running one, on a store of its own.
type gateway struct {
	*rig.Process
	address, data string
	// readyIn is from its launch until /readyz said so.
	readyIn time.Duration
}

func (b *bench) manifestsFile() string { return filepath.Join(b.dir, "tenant.yaml") }

// serve runs a standalone gateway on manifestsFile.
func (b *bench) serve(ctx context.Context, manifests string) (*gateway, error) {
	if err := os.WriteFile(b.manifestsFile(), []byte(manifests), 0o600); err != nil {
		return nil, err
	}
	return b.startGateway(ctx, "grantway", "serve", "-f", b.manifestsFile())
}

func (b *bench) startGateway(ctx context.Context, program string, args ...string) (*gateway, error) {
	data, dataErr := os.MkdirTemp(b.dir, "data")
	address, addressErr := rig.FreeAddress()
	ops, err := rig.FreeAddress()
	if err := errors.Join(dataErr, addressErr, err); err != nil {
		return nil, err
	}
	command := append([]string{filepath.Join(*binaries, program)}, args...)
	began := time.Now()
	process, err := rig.Start(gatewayCore, b.dir, append(command, "--listen", address, "--ops-listen", ops, "--data", data)...)
	if err != nil {
		return nil, err
	}

	prober := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: startPatience}
	err = await(ctx, "the gateway to be ready", 5*time.Millisecond, startPatience, func() (bool, error) {
		response, err := prober.Get("http://" + ops + "/readyz")
		if err != nil {
			_, ended := process.MiB("VmRSS")
			return false, ended
		}
		return response.StatusCode == http.StatusOK, response.Body.Close()
	})
	if err != nil {
		process.Stop()
		return nil, fmt.Errorf("%s did not start: %w\n%.2000s", program, err, process.Output())
	}
	return &gateway{process, address, data, time.Since(began)}, nil
}

// load is an agent's 100-byte call, on 16 connections.
func (g *gateway) load(agent string) rig.Load {
	return rig.Load{
		Client: rig.Modern, Address: g.address, Path: "/mcp", Token: tokenOf(agent), Connections: 16,
		Tool: "up_echo", Arguments: `{"text":"` + strings.Repeat("x", 86) + `end"}`, Expect: `end"`,
	}
}

// awaitCall returns once an agent's call works. A gateway is ready before a slow server's list is in.
func (g *gateway) awaitCall(ctx context.Context, agent string) error {
	load := g.load(agent)
	load.Connections = 1
	var last error
	err := await(ctx, "a call to work", 10*time.Millisecond, startPatience, func() (bool, error) {
		_, last = load.Run(0)
		return last == nil, nil
	})
	return errors.Join(err, last)
}
