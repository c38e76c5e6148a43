// Package faults_test retries keyed calls against real gateway processes, while they and their database are killed.
package faults_test

import (
	"net"
	"os"
	"os/exec"
	"sync"
	"testing"

	"github.com/grantway/grantway/cli"
	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/test/must"
)

// asGateway makes the test's own program the grantway command.
const asGateway = "GRANTWAY_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asGateway) != "" {
		os.Exit(cli.Main())
	}
	m.Run()
}

// replica is a gateway process that is started again whenever it ends, as by a kubelet.
type replica struct {
	address, dataDir string
	output           gatewaytest.Output

	mu      sync.Mutex
	process *os.Process
}

func startReplica(t *testing.T, manifests, database string) *replica {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must.Succeed(t, err)
	must.Succeed(t, free.Close())
	r := &replica{address: free.Addr().String(), dataDir: t.TempDir()}

	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for t.Context().Err() == nil {
			cmd := exec.CommandContext(t.Context(), os.Args[0], "serve", "-f", manifests, "--listen", r.address, "--ops-listen", "", "--data", r.dataDir, "--database", database)
			cmd.Env, cmd.Stdout, cmd.Stderr = []string{asGateway + "=1"}, &r.output, &r.output
			if cmd.Start() != nil {
				return
			}
			r.mu.Lock()
			r.process = cmd.Process
			r.mu.Unlock()
			_ = cmd.Wait()
		}
	}()
	t.Cleanup(func() {
		if <-stopped; t.Failed() {
			t.Logf("the log of %s starts:\n%.3000s", r.address, &r.output)
		}
	})
	return r
}

func (r *replica) kill() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.process != nil {
		_ = r.process.Kill() // it may have ended already
	}
}
