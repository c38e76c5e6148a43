//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/test/must"
	"github.com/grantway/grantway/test/postgres"
)

const (
	cost        = 3
	creditLimit = 1_000_000
)

// movesToPostgreSQL leaves globex without a store, since the database ends with it.
func (s *suite) movesToPostgreSQL(t *testing.T) {
	s.apply(t, globex, grant("paid", "atlas", "paid:*"),
		fmt.Sprintf(`{kind: Agent, metadata: {name: atlas}, spec: {credits: {limit: %d}}}`, creditLimit),
		fmt.Sprintf(`{kind: McpServer, metadata: {name: paid}, spec: {remote: {url: "http://upstream.%s.svc/mcp"}, cost: %d, idempotency: Optional}}`, globex, cost))
	keyed := func(key string) map[string]any {
		return map[string]any{"text": key, "request_id": "e2e-request-" + key}
	}
	s.globex.awaitCall(t, "paid_echo")
	first := s.globex.mustCall(t, "paid_stats", keyed("first"))
	second := s.globex.mustCall(t, "paid_stats", keyed("second"))
	expectCharges(t, 3)

	s.apply(t, globex, fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: store}, stringData: {uri: %q}}`, startDatabase(t)))
	s.apply(t, "", `{kind: Tenant, metadata: {name: `+globex+`}, spec: {replicas: 2, database: {secretKeyRef: {name: store, key: uri}}}}`)
	s.awaitTwoReplicas(t)
	s.awaitReason(t, v1alpha1.KindTenant, "", globex, "Ready")

	t.Run("it keeps its balance, audit log and keys", func(t *testing.T) {
		expectCharges(t, 3)
		awaitAudit(t, *kubeconfig, globex, "paid_stats", "ok", "ok")
		for range 4 { // The Ingress spreads these over both replicas.
			if replay := s.globex.mustCall(t, "paid_stats", keyed("first")); replay.Calls["stats"] != first.Calls["stats"] {
				t.Errorf("a retry got the upstream's answer %d, want %d", replay.Calls["stats"], first.Calls["stats"])
			}
		}
		if ran := s.globex.mustCall(t, "paid_stats", keyed("third")).Calls["stats"] - second.Calls["stats"]; ran != 1 {
			t.Errorf("the upstream ran %d times for four retries and one new key", ran)
		}
		expectCharges(t, 4)
	})
	t.Run("a rolling restart fails no call", func(t *testing.T) {
		spent := balance(t)
		calls := s.globex.startTraffic(t, "paid_echo")
		calls.await(t, nil)
		before := s.awaitTwoReplicas(t)
		s.patchDeployment(t, globex, gatewayApp,
			fmt.Sprintf(`{"spec": {"template": {"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": %q}}}}}`, time.Now().Format(time.RFC3339)))
		for _, pod := range s.awaitTwoReplicas(t) {
			if slices.Contains(before, pod) {
				t.Errorf("%s was not replaced", pod)
			}
		}
		calls.finishWithoutFailure(t)
		expectCharges(t, spent/cost+len(calls.outcomes))
	})
}

// balance returns what globex's atlas has spent under its own cap.
func balance(t *testing.T) int {
	t.Helper()
	output, err := run(*kubeconfig, "grantway", "usage", "-n", globex, "-o", "json")
	must.Succeed(t, err)
	var balances []struct {
		Caller, Grant      string
		Spent, Limit, Left int
	}
	must.Succeed(t, json.Unmarshal([]byte(output), &balances))
	for _, b := range balances {
		if b.Caller == "agent:atlas" && b.Grant == "" && b.Limit == creditLimit && b.Left == b.Limit-b.Spent {
			return b.Spent
		}
	}
	t.Fatalf("atlas has no sound balance in %s", output)
	return 0
}

func expectCharges(t *testing.T, calls int) {
	t.Helper()
	if spent := balance(t); spent != calls*cost {
		t.Errorf("atlas has spent %d, want %d", spent, calls*cost)
	}
}

// awaitTwoReplicas waits until globex's rollout is over and its old pods are gone, and returns the names of the new ones.
func (s *suite) awaitTwoReplicas(t *testing.T) (names []string) {
	t.Helper()
	key := client.ObjectKey{Namespace: globex, Name: gatewayApp}
	eventually(t, func() error {
		var deployment appsv1.Deployment
		must.Succeed(t, s.Get(t.Context(), key, &deployment))
		status, pods := deployment.Status, s.pods(t, globex, gatewayApp)
		if status.ObservedGeneration != deployment.Generation || status.Replicas != 2 || status.UpdatedReplicas != 2 || status.ReadyReplicas != 2 || len(pods) != 2 {
			return fmt.Errorf("there are %d pods, and the Deployment has the status %+v", len(pods), status)
		}
		names = []string{pods[0].Name, pods[1].Name}
		var budget policyv1.PodDisruptionBudget
		if err := s.Get(t.Context(), key, &budget); err != nil || budget.Status.DisruptionsAllowed == 1 {
			return err
		}
		return fmt.Errorf("the budget has the status %+v", budget.Status)
	})
	return names
}

// startDatabase returns the URL at which pods reach a new PostgreSQL, which itself listens on loopback alone.
func startDatabase(t *testing.T) string {
	t.Helper()
	database, err := url.Parse(postgres.Start(t).URL)
	must.Succeed(t, err)
	database.Host = startRelay(t, database.Host).address
	return database.String()
}
