//go:build e2e

package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/grantway/grantway/test/must"
)

// The states of a relay.
const (
	passing int32 = iota
	// lagging holds each piece of data back a little.
	lagging
	// refusing ends every connection, as a server that has stopped does.
	refusing
	// silent keeps connections open and passes nothing, as a broken network does.
	silent
)

// relay stands between pods and a server, so that a test can take the server away from those pods alone.
type relay struct {
	address string
	state   atomic.Int32
}

func startRelay(t *testing.T, target string) *relay {
	t.Helper()
	listener, err := net.Listen("tcp", net.JoinHostPort(*hostAddress, "0"))
	must.Succeed(t, err)
	r := &relay{address: listener.Addr().String()}
	t.Cleanup(func() {
		r.state.Store(refusing)
		_ = listener.Close()
	})
	go func() {
		for {
			pod, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", target)
			if err != nil {
				_ = pod.Close()
				continue
			}
			go r.pass(server, pod)
			go r.pass(pod, server)
		}
	}()
	return r
}

func (r *relay) pass(to, from net.Conn) {
	const pause = 100 * time.Millisecond
	defer to.Close()
	defer from.Close()
	for buffer := make([]byte, 32<<10); ; {
		_ = from.SetReadDeadline(time.Now().Add(pause))
		n, err := from.Read(buffer)
		if n > 0 && r.state.Load() == lagging {
			time.Sleep(pause)
		}
		for r.state.Load() == silent {
			time.Sleep(pause)
		}
		if r.state.Load() == refusing || err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

// relayAPIServer has a Deployment's pod reach the API server through a relay, under a name that
// every API server's certificate has. It returns the relay, and a function that undoes this.
func (s *suite) relayAPIServer(t *testing.T, namespace, app, container string) (r *relay, undo func()) {
	t.Helper()
	server, err := url.Parse(s.apiServer)
	must.Succeed(t, err)
	r = startRelay(t, net.JoinHostPort(server.Hostname(), cmp.Or(server.Port(), "443")))
	_, port, _ := net.SplitHostPort(r.address)

	const patch = `{"spec": {"template": {"spec": {"hostAliases": %s, "containers": [{"name": %q, "env": [
		{"name": "KUBERNETES_SERVICE_HOST", %s}, {"name": "KUBERNETES_SERVICE_PORT", %s}]}]}}}}`
	const name, removed = "kubernetes.default.svc", `"$patch": "delete"`
	before := s.awaitPod(t, namespace, app, nil)
	s.patchDeployment(t, namespace, app, fmt.Sprintf(patch,
		fmt.Sprintf(`[{"ip": %q, "hostnames": [%q]}]`, *hostAddress, name), container, fmt.Sprintf(`"value": %q`, name), fmt.Sprintf(`"value": %q`, port)))
	s.awaitPod(t, namespace, app, before)
	return r, func() { s.patchDeployment(t, namespace, app, fmt.Sprintf(patch, "null", container, removed, removed)) }
}
