//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/controllers/owned"
	"github.com/grantway/grantway/runtime/bridge"
	"github.com/grantway/grantway/runtime/policy"
)

const hostedApp = "grantway-mcp"

func (s *suite) openAPIServiceBecomesTools(t *testing.T) {
	s.apply(t, acme, grant("greeter", "atlas", "greeter:*"),
		fmt.Sprintf(`{kind: McpServer, metadata: {name: greeter}, spec: {openapi: {url: "http://upstream.%s.svc/openapi.json"}}}`, acme))
	var got receipt
	eventually(t, func() (err error) {
		got, err = s.acme.call(t.Context(), "greeter_greet", map[string]any{"text": "a/b c"})
		return err
	})
	if got.Text != "a/b c" || got.Namespace != acme || got.Caller != "agent:atlas" {
		t.Errorf("got %+v", got)
	}
}

// hostedServers runs the upstream's image, which has neither the bridge nor a shell, under Pod Security.
func (s *suite) hostedServers(t *testing.T) {
	const secret = `{apiVersion: v1, kind: Secret, metadata: {name: piped, labels: {grantway.dev/allow: "true"}}, stringData: {key: %s}}`
	servers := []string{
		fmt.Sprintf(`{kind: McpServer, metadata: {name: piped}, spec: {hosted: {image: %q, command: [/upstream], args: [stdio],
			env: [{name: KEY, valueFrom: {secretKeyRef: {name: piped, key: key}}}]}}}`, *upstreamImage),
		fmt.Sprintf(`{kind: McpServer, metadata: {name: served}, spec: {hosted: {image: %q, transport: HTTP, port: 8080},
			headers: [{name: Authorization, value: its-own}]}}`, *upstreamImage),
	}
	s.apply(t, acme, append(servers, fmt.Sprintf(secret, "first"), grant("piped", "atlas", "piped:*"), grant("served", "atlas", "served:*"))...)

	t.Run("over stdio", func(t *testing.T) {
		got := s.acme.awaitCall(t, "piped_echo")
		if !slices.Contains(got.Env, "KEY=first") || strings.Contains(fmt.Sprint(got.Env), bridge.CredentialVariable) || !got.Writable {
			t.Errorf("got %+v", got)
		}
		s.awaitReason(t, v1alpha1.KindMcpServer, acme, "piped", "Ready")
	})
	t.Run("over HTTP", func(t *testing.T) {
		if got := s.acme.awaitCall(t, "served_echo"); got.Caller != "agent:atlas" || got.Authorization != "its-own" || !got.Writable {
			t.Errorf("got %+v", got)
		}
	})
	t.Run("no other pod reaches them", func(t *testing.T) {
		pods := s.pods(t, acme, hostedApp)
		for server, port := range map[string]int{"piped": bridge.Port, "served": 8080} {
			i := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return pod.Labels[owned.ServerLabel] == policy.HostedName(server) })
			if i < 0 {
				t.Fatalf("%s has no pod", server)
			}
			address := map[string]any{"text": net.JoinHostPort(pods[i].Status.PodIP, strconv.Itoa(port))}
			if !s.acme.mustCall(t, server+"_reach", address).Reached {
				t.Fatalf("%s does not reach itself, so a refusal would show nothing", server)
			}
			for _, other := range []agent{s.globex, s.acme} {
				if other.mustCall(t, "notes_reach", address).Reached {
					t.Errorf("a pod of %s reached %s", other.tenant, server)
				}
			}
		}
	})
	t.Run("they reach their own namespace and no other", func(t *testing.T) {
		for _, namespace := range []string{acme, globex} {
			if got := s.acme.mustCall(t, "piped_reach", map[string]any{"text": "upstream." + namespace + ".svc:80"}).Reached; got != (namespace == acme) {
				t.Errorf("%s: reached is %v", namespace, got)
			}
		}
	})
	t.Run("a changed Secret rolls the pod", func(t *testing.T) {
		s.apply(t, acme, fmt.Sprintf(secret, "second"))
		eventually(t, func() error {
			if !slices.Contains(s.acme.awaitCall(t, "piped_echo").Env, "KEY=second") {
				return errors.New("the server still has the old value")
			}
			return nil
		})
	})

	s.remove(t, acme, servers...)
	s.awaitNoPod(t, acme, hostedApp)
}
