//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/model/modeltest"
	"github.com/grantway/grantway/test/must"
)

func kubectl(t *testing.T, args ...string) {
	t.Helper()
	_, err := run(*kubeconfig, "kubectl", args...)
	must.Succeed(t, err)
}

// samplesRun follows docs/samples.md.
func (s *suite) samplesRun(t *testing.T) {
	atlas, desk, planner := s.applySample(t, "swarm", "atlas"), s.applySample(t, "assistant", "desk"), s.applySample(t, "decisions", "planner")

	atlas.awaitText(t, "ip_lookup", map[string]any{"ip": "2001:db8::1"}, "Documentation")
	atlas.awaitText(t, "shorten_link", map[string]any{"url": "https://example.com"}, `"owner":"marketing"`)
	desk.awaitText(t, "kb_search", map[string]any{"query": "undo a bad release"}, "Rolling back")

	question := map[string]any{"request_id": "first-try", "task": "Fix a typo"}
	planner.awaitText(t, "route_task", question, "nothing ran")
	s.giveModel(t, planner.tenant)
	planner.awaitText(t, "route_task", question, `"decision":"proceed_fast"`)

	// Applying a sample again keeps the tokens that were added to it.
	kubectl(t, "apply", "-k", sampleFolder(atlas.tenant))
	s.awaitStatus(t, v1alpha1.KindAgent, atlas.tenant, "atlas", func(ready metav1.Condition, warnings string) bool { return ready.Reason == "Ready" && warnings == "" })
	atlas.awaitText(t, "link_stats", nil, "https://example.com")
}

func sampleFolder(name string) string { return filepath.Join("../../config/samples", name) }

func (s *suite) applySample(t *testing.T, name, agentName string) agent {
	t.Helper()
	t.Cleanup(func() {
		if t.Failed() {
			s.logPods(t, name)
		}
		kubectl(t, "delete", "-k", sampleFolder(name), "--ignore-not-found")
	})
	kubectl(t, "apply", "-k", sampleFolder(name))
	token, err := run(*kubeconfig, "grantway", "token", "create", agentName, "--scope", "*", "-n", name)
	must.Succeed(t, err)
	return agent{name, token}
}

// giveModel points a sample at a scripted model on this machine, and only then gives it a key.
func (s *suite) giveModel(t *testing.T, tenant string) {
	t.Helper()
	listener, err := net.Listen("tcp", net.JoinHostPort(*hostAddress, "0"))
	must.Succeed(t, err)
	server := &http.Server{Handler: modeltest.New(t)}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })

	kubectl(t, "patch", "tenant", tenant, "--type=merge", "-p", fmt.Sprintf(`{"spec": {"egress": {"allow": [%q]}}}`, *hostAddress))
	kubectl(t, "-n", tenant, "patch", "modelprofile", "default", "--type=merge", "-p", fmt.Sprintf(`{"spec": {"baseURL": "http://%s"}}`, listener.Addr()))
	kubectl(t, "-n", tenant, "create", "secret", "generic", "model-key", "--from-literal=key=test")
	kubectl(t, "-n", tenant, "label", "secret", "model-key", v1alpha1.AllowLabel+"=true")
}

// awaitText calls a tool until its result, or its failure, holds a text.
func (a agent) awaitText(t *testing.T, tool string, arguments map[string]any, want string) {
	t.Helper()
	eventually(t, func() error {
		session, err := a.connect(t.Context())
		if err != nil {
			return err
		}
		defer session.Close()
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
		if err != nil {
			return err
		}
		if text := result.Content[0].(*mcp.TextContent).Text; !strings.Contains(text, want) {
			return fmt.Errorf("%s at %s answered %s, want %s", tool, a.tenant, text, want)
		}
		return nil
	})
}
