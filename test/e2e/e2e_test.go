//go:build e2e

// Package e2e installs the chart in a real cluster, and calls two tenants through its Ingress.
package e2e

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/test/must"
)

type suite struct {
	cluster
	// Each tenant has an agent named atlas.
	acme, globex agent
}

// The steps share one installation. The last three change it, so their order matters.
func TestEndToEnd(t *testing.T) {
	s := &suite{cluster: connectToCluster(t)}
	s.install(t)

	t.Run("the SDK lists and calls a pod's tools", s.listsAndCalls)
	t.Run("a call needs both a scope and a grant", s.needsScopeAndGrant)
	t.Run("tenants are apart", s.tenantsAreApart)
	t.Run("the ops port is closed to other pods", s.opsPortIsClosed)
	t.Run("an OpenAPI service becomes tools", s.openAPIServiceBecomesTools)
	t.Run("hosted servers", s.hostedServers)
	t.Run("a deleted grant stops traffic", s.deletedGrantStopsTraffic)
	t.Run("a deleted grant stops traffic without the operator", func(t *testing.T) {
		s.scaleOperator(t, 0)
		s.awaitNoPod(t, system, operatorApp)
		defer s.scaleOperator(t, 1)
		s.deletedGrantStopsTraffic(t)
	})
	t.Run("edits fail no unrelated call", s.editsFailNoCall)
	t.Run("a token in a Secret rotates", s.secretTokenRotates)
	t.Run("a killed gateway keeps its counters and audit log", s.killedGatewayRemembers)
	t.Run("a tenant's admin reads its audit log", s.adminReadsAudit)
	t.Run("a tenant's admin runs every command", s.adminRunsEveryCommand)
	t.Run("a recreated Tenant gets its store back", s.recreatedTenantRemembers)
	t.Run("faults", s.faults)
	t.Run("the samples run", s.samplesRun)
	t.Run("a tenant moves to PostgreSQL and two replicas", s.movesToPostgreSQL)
	t.Run("an upgrade reaches CRDs and gateways", s.upgradeReachesCRDsAndGateways)
	t.Run("gateways outlast an uninstall, and a new install takes them up", s.uninstallKeepsCRDsAndGateways)
}

func grant(name, agent, permission string) string {
	return fmt.Sprintf(`{kind: ToolGrant, metadata: {name: %s}, spec: {subjects: [{kind: Agent, name: %s}], permissions: [%q]}}`, name, agent, permission)
}

func server(name, upstreamNamespace string) string {
	return fmt.Sprintf(`{kind: McpServer, metadata: {name: %s}, spec: {remote: {url: "http://upstream.%s.svc/mcp"}}}`, name, upstreamNamespace)
}

func (s *suite) listsAndCalls(t *testing.T) {
	want := []string{"notes_echo", "notes_limited", "notes_reach", "owner_grants_list", "usage_summary"}
	if got := s.acme.list(t); !slices.Equal(got, want) {
		t.Errorf("listed %q, want %q", got, want)
	}
	got := s.acme.mustCall(t, "notes_echo", map[string]any{"text": "hello"})
	if got.Text != "hello" || got.Namespace != acme || got.Caller != "agent:atlas" || got.Grant != "basics" {
		t.Errorf("got the text %q from %s, as %s under %s", got.Text, got.Namespace, got.Caller, got.Grant)
	}
	if got.Authorization != "" {
		t.Error("the caller's token reached the upstream")
	}
}

func (s *suite) needsScopeAndGrant(t *testing.T) {
	s.acme.mustBeRefused(t, "permission_denied", "notes_stats", nil)
	s.acme.mustBeRefused(t, "insufficient_scope", "notes_erase", nil)
	if calls := s.acme.mustCall(t, "notes_echo", nil).Calls; calls["stats"]+calls["erase"] > 0 {
		t.Errorf("a refused call reached the upstream: %v", calls)
	}
}

func (s *suite) tenantsAreApart(t *testing.T) {
	s.apply(t, acme, grant("acme-stats", "atlas", "notes:stats"), server("private", acme), grant("private", "atlas", "private:*"))
	s.apply(t, globex, grant("private", "atlas", "private:*"), server("borrowed", acme), grant("borrowed", "atlas", "borrowed:*"))
	s.acme.awaitCall(t, "notes_stats")
	before := s.acme.awaitCall(t, "private_echo").Calls["echo"]

	agent{globex, s.acme.token}.mustBeRefused(t, "invalid_token", "notes_echo", nil)
	agent{acme, s.globex.token}.mustBeRefused(t, "invalid_token", "notes_echo", nil)

	s.globex.mustBeRefused(t, "permission_denied", "notes_stats", nil)
	s.globex.mustBeRefused(t, "grant_not_found", "notes_stats", map[string]any{"grant_id": "acme-stats"})

	s.globex.mustBeRefused(t, "unknown_tool", "private_echo", nil)
	s.awaitStatus(t, v1alpha1.KindMcpServer, globex, "borrowed", func(ready metav1.Condition, _ string) bool {
		return ready.Reason == "Unreachable" && strings.Contains(ready.Message, "egress")
	})
	s.globex.mustBeRefused(t, "unknown_tool", "borrowed_echo", nil)

	if got := s.globex.mustCall(t, "notes_echo", nil).Namespace; got != globex {
		t.Errorf("a call to %s ran in %s", globex, got)
	}
	if after := s.acme.mustCall(t, "notes_echo", nil).Calls["echo"]; after != before+1 {
		t.Errorf("%d of %s's calls reached %s's upstream", after-before-1, globex, acme)
	}
}

func (s *suite) opsPortIsClosed(t *testing.T) {
	ip := s.awaitPod(t, acme, gatewayApp, nil).Status.PodIP
	for port, want := range map[string]bool{"8080": true, "9090": false} {
		if got := s.globex.mustCall(t, "notes_reach", map[string]any{"text": net.JoinHostPort(ip, port)}).Reached; got != want {
			t.Errorf("port %s: reached is %v; does the cluster enforce NetworkPolicy?", port, got)
		}
	}
}

func (s *suite) scaleOperator(t *testing.T, replicas int) {
	t.Helper()
	s.patchDeployment(t, system, operatorApp, fmt.Sprintf(`{"spec": {"replicas": %d}}`, replicas))
}

func (s *suite) deletedGrantStopsTraffic(t *testing.T) {
	writes := grant("writes", "atlas", "notes:write")
	s.apply(t, acme, writes)
	s.acme.awaitCall(t, "notes_write")
	revoked, unrelated := s.acme.startTraffic(t, "notes_write"), s.acme.startTraffic(t, "notes_echo")
	revoked.await(t, nil)

	deleted, denied := time.Now(), refusal{"permission_denied"}
	s.remove(t, acme, writes)
	revoked.await(t, denied)
	if waited := time.Since(deleted); waited > 5*time.Second {
		t.Errorf("the grant worked for up to %v after its deletion", waited)
	}
	revoked.stop()
	for _, outcome := range revoked.outcomes[slices.IndexFunc(revoked.outcomes, func(err error) bool { return err != nil }):] {
		if !errors.Is(outcome, denied) {
			t.Fatalf("after the first refusal, a call gave: %v", outcome)
		}
	}
	unrelated.finishWithoutFailure(t)
}

func (s *suite) editsFailNoCall(t *testing.T) {
	before := s.awaitPod(t, acme, gatewayApp, nil)
	calls := s.acme.startTraffic(t, "notes_echo")
	for round := range 5 {
		edits := []string{
			server("passing", acme),
			grant("passing", "atlas", "passing:*"),
			`{kind: ToolGrant, metadata: {name: broken}, spec: {subjects: [{kind: Agent, name: atlas}], permissions: ["*"], condition: "args.("}}`,
			`{kind: McpServer, metadata: {name: down}, spec: {remote: {url: "http://upstream:81/mcp"}}}`,
			`{kind: Agent, metadata: {name: passing}, spec: {groups: [visitors]}}`,
			`{kind: RateLimitPolicy, metadata: {name: passing}, spec: {limits: [{count: 1000000, window: 1m}]}}`,
		}
		s.apply(t, acme, edits...)
		s.apply(t, acme, fmt.Sprintf(`{kind: McpServer, metadata: {name: notes}, spec: {remote: {url: "http://upstream.%s.svc/mcp"},
			timeout: %ds, headers: [{name: X-Round, value: "%[2]d"}]}}`, acme, 30+round))
		s.apply(t, "", fmt.Sprintf(`{kind: Tenant, metadata: {name: %s}, spec: {instructions: "Round %d."}}`, acme, round))
		s.awaitReason(t, v1alpha1.KindMcpServer, acme, "passing", "Ready")
		s.awaitReason(t, v1alpha1.KindToolGrant, acme, "broken", "Invalid")
		calls.await(t, nil)
		s.remove(t, acme, edits...)
	}
	calls.finishWithoutFailure(t)
	s.expectNoRestart(t, before)
}

func (s *suite) secretTokenRotates(t *testing.T) {
	const secret = `{apiVersion: v1, kind: Secret, metadata: {name: courier, labels: {grantway.dev/allow: "%v"}}, stringData: {token: %q}}`
	first, second := agent{acme, rand.Text()}, agent{acme, rand.Text()}
	s.apply(t, acme, fmt.Sprintf(secret, false, first.token), grant("courier", "courier", "notes:echo"),
		`{kind: Agent, metadata: {name: courier}, spec: {tokens: [{name: ci, scopes: ["*"], secretKeyRef: {name: courier, key: token}}]}}`)
	s.awaitReason(t, v1alpha1.KindAgent, acme, "courier", "SecretUnavailable")
	first.mustBeRefused(t, "invalid_token", "notes_echo", nil)

	s.apply(t, acme, fmt.Sprintf(secret, true, first.token))
	first.awaitCall(t, "notes_echo")
	s.apply(t, acme, fmt.Sprintf(secret, true, second.token))
	second.awaitCall(t, "notes_echo")
	first.mustBeRefused(t, "invalid_token", "notes_echo", nil)
}

// outcomes returns those of a tool's calls in a tenant's audit log, sorted.
func outcomes(kubeconfig, tenant, tool string) ([]string, error) {
	output, err := run(kubeconfig, "grantway", "audit", "-n", tenant, "-o", "json")
	if err != nil {
		return nil, err
	}
	var records []struct{ Caller, Tool, Outcome string }
	err = json.Unmarshal([]byte(output), &records)
	var found []string
	for _, record := range records {
		if record.Caller == "agent:atlas" && record.Tool == tool {
			found = append(found, record.Outcome)
		}
	}
	slices.Sort(found)
	return found, err
}

func awaitAudit(t *testing.T, kubeconfig, tenant, tool string, want ...string) {
	t.Helper()
	eventually(t, func() error {
		got, err := outcomes(kubeconfig, tenant, tool)
		if err == nil && !slices.Equal(got, want) {
			err = fmt.Errorf("the audit log has %q, want %q", got, want)
		}
		return err
	})
}

func (s *suite) killedGatewayRemembers(t *testing.T) {
	s.apply(t, globex, `{kind: RateLimitPolicy, metadata: {name: thrice}, spec: {permissions: ["notes:limited"], limits: [{count: 3, window: 1h}]}}`)
	restart := func(options ...client.DeleteOption) {
		pod := s.awaitPod(t, globex, gatewayApp, nil)
		must.Succeed(t, s.Delete(t.Context(), pod, options...))
		s.awaitPod(t, globex, gatewayApp, pod)
		s.globex.awaitCall(t, "notes_echo")
	}
	restart() // Status does not tell when a gateway has the policy, but a new pod starts with it.
	s.globex.mustCall(t, "notes_limited", nil)
	s.globex.mustCall(t, "notes_limited", nil)

	restart(client.GracePeriodSeconds(0))
	s.globex.mustCall(t, "notes_limited", nil)
	s.globex.mustBeRefused(t, "rate_limited", "notes_limited", nil)
	awaitAudit(t, *kubeconfig, globex, "notes_limited", "ok", "ok", "ok", "rate_limited")
}

// kubeconfigFor returns the credentials of an account that has one ClusterRole in one namespace, and nothing else.
func (s *suite) kubeconfigFor(t *testing.T, namespace, role string) string {
	t.Helper()
	s.apply(t, namespace, fmt.Sprintf(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: %s}}`, role),
		fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: %s},
			roleRef: {kind: ClusterRole, name: %[1]s}, subjects: [{kind: ServiceAccount, name: %[1]s}]}`, role))
	token, err := s.clientset.CoreV1().ServiceAccounts(namespace).CreateToken(t.Context(), role, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	must.Succeed(t, err)
	config, err := loadKubeconfig()
	must.Succeed(t, err)
	config.AuthInfos = map[string]*clientcmdapi.AuthInfo{config.Contexts[config.CurrentContext].AuthInfo: {Token: token.Status.Token}}
	path := filepath.Join(t.TempDir(), "kubeconfig")
	must.Succeed(t, clientcmd.WriteToFile(*config, path))
	return path
}

func (s *suite) adminReadsAudit(t *testing.T) {
	admin, viewer := s.kubeconfigFor(t, globex, "grantway-tenant-admin"), s.kubeconfigFor(t, globex, "grantway-tenant-viewer")
	s.globex.mustBeRefused(t, "insufficient_scope", "notes_erase", nil)
	awaitAudit(t, admin, globex, "notes_erase", "insufficient_scope")
	createToken := []string{"token", "create", "scout", "--scope", "notes:echo", "-n", globex}
	_, err := run(admin, "grantway", createToken...)
	must.Succeed(t, err)

	_, otherTenant := outcomes(admin, acme, "notes_erase")
	_, viewerReads := outcomes(viewer, globex, "notes_erase")
	_, viewerWrites := run(viewer, "grantway", createToken...)
	for _, err := range []error{otherTenant, viewerReads, viewerWrites} {
		if err == nil || !strings.Contains(err.Error(), "forbidden") {
			t.Errorf("got %v, want a refusal by RBAC", err)
		}
	}
}

func (s *suite) recreatedTenantRemembers(t *testing.T) {
	s.globex.mustBeRefused(t, "permission_denied", "notes_write", nil)
	s.remove(t, "", tenantManifest(globex))
	s.awaitNoPod(t, globex, gatewayApp)
	s.awaitReason(t, v1alpha1.KindAgent, globex, "atlas", "NoTenant")

	s.apply(t, "", tenantManifest(globex))
	s.globex.awaitCall(t, "notes_echo")
	awaitAudit(t, *kubeconfig, globex, "notes_write", "permission_denied")
}
