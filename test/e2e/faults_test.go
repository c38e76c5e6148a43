//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/test/must"
)

// faults strike all at once, since each mostly waits. t.Parallel would run only as many as there are cores.
func (s *suite) faults(t *testing.T) {
	var all sync.WaitGroup
	defer all.Wait()
	for name, test := range map[string]func(*testing.T){
		"a pod's ServiceAccount works until it is deleted": s.podCallsWithItsServiceAccount,
		"the API server goes away":                         s.apiServerGoesAway,
		"a Secret is rotated and unlabelled under traffic": s.secretChangesUnderTraffic,
		"the operator is lost in the middle of a tenant":   s.operatorIsLost,
		"the volume fills":                                 s.volumeFills,
		"a deleted namespace is restored from a backup":    s.deletedNamespaceIsRestored,
	} {
		all.Go(func() { t.Run(name, test) })
	}
}

func (s *suite) apiServerGoesAway(t *testing.T) {
	const tenant = "e2e-cut-off"
	atlas := s.startTenant(t, tenant, "")
	api, _ := s.relayAPIServer(t, tenant, gatewayApp, "gateway")
	gateway, writes := s.awaitPod(t, tenant, gatewayApp, nil), grant("writes", "atlas", "notes:write")

	t.Run("a revocation made meanwhile arrives, and no other call fails", func(t *testing.T) {
		s.apply(t, tenant, writes)
		atlas.awaitCall(t, "notes_write")
		unrelated := atlas.startTraffic(t, "notes_echo")
		api.state.Store(refusing)
		unrelated.await(t, nil)
		s.remove(t, tenant, writes)
		unrelated.await(t, nil)
		atlas.mustCall(t, "notes_write", nil)

		api.state.Store(passing)
		atlas.awaitRefusal(t, "permission_denied", "notes_write")
		unrelated.finishWithoutFailure(t)
	})

	s.apply(t, "", `{kind: Tenant, metadata: {name: `+tenant+`}, spec: {maxStaleness: 3s, builtinTools: []}}`)
	atlas.awaitRefusal(t, "unknown_tool", "usage_summary") // which shows that the gateway has the edit
	for how, state := range map[string]int32{"refuses": refusing, "is silent": silent} {
		t.Run("past maxStaleness nothing runs while it "+how, func(t *testing.T) {
			s.apply(t, tenant, writes)
			atlas.awaitCall(t, "notes_write")
			api.state.Store(state)
			s.remove(t, tenant, writes)
			atlas.awaitRefusal(t, "policy_stale", "notes_echo")

			revoked := atlas.startTrafficOverREST(t, "notes_write")
			revoked.await(t, refusal{"policy_stale"})
			api.state.Store(passing)
			revoked.await(t, refusal{"permission_denied"})
			if revoked.stop(); slices.Contains(revoked.outcomes, nil) {
				t.Error("the revoked grant worked for a moment when contact came back")
			}
			atlas.awaitCall(t, "notes_echo")
		})
	}
	s.expectNoRestart(t, gateway)
}

func (s *suite) secretChangesUnderTraffic(t *testing.T) {
	const secret = `{apiVersion: v1, kind: Secret, metadata: {name: upstream-key, labels: {%s}}, stringData: {key: %s}}`
	const allowed = `grantway.dev/allow: "true"`
	awaitKey := func(want string) {
		t.Helper()
		eventually(t, func() error {
			if got := s.globex.awaitCall(t, "served_echo").Authorization; got != want {
				return fmt.Errorf("the upstream got the key %q, want %q", got, want)
			}
			return nil
		})
	}
	manifests := []string{fmt.Sprintf(secret, allowed, "first"), grant("served", "atlas", "served:*"),
		`{kind: McpServer, metadata: {name: served}, spec: {remote: {url: "http://upstream.` + globex + `.svc/mcp"},
			headers: [{name: Authorization, secretKeyRef: {name: upstream-key, key: key}}]}}`}
	s.apply(t, globex, manifests...)
	defer s.remove(t, globex, manifests...)
	awaitKey("first")
	gateway, unrelated := s.awaitPod(t, globex, gatewayApp, nil), s.globex.startTraffic(t, "notes_echo")

	calls := s.globex.startTraffic(t, "served_echo")
	for _, key := range []string{"second", "third", "fourth"} {
		calls.await(t, nil)
		s.apply(t, globex, fmt.Sprintf(secret, allowed, key))
		awaitKey(key)
	}
	calls.finishWithoutFailure(t)

	writes := s.globex.mustCall(t, "served_echo", nil).Calls["write"]
	s.apply(t, globex, fmt.Sprintf(secret, "", "fourth"))
	s.globex.awaitRefusal(t, "upstream_unavailable", "served_echo")
	s.awaitReason(t, v1alpha1.KindMcpServer, globex, "served", "SecretUnavailable")
	s.globex.mustBeRefused(t, "upstream_unavailable", "served_write", nil)

	s.apply(t, globex, fmt.Sprintf(secret, allowed, "fifth"))
	awaitKey("fifth")
	if s.globex.mustCall(t, "served_echo", nil).Calls["write"] != writes {
		t.Error("the upstream was called without its key")
	}
	unrelated.finishWithoutFailure(t)
	s.expectNoRestart(t, gateway)
}

// awaitLeader waits until one of the operator's pods holds the lease, and returns that pod.
func (s *suite) awaitLeader(t *testing.T) (leader *corev1.Pod) {
	t.Helper()
	eventually(t, func() error {
		var lease coordinationv1.Lease
		must.Succeed(t, s.Get(t.Context(), client.ObjectKey{Namespace: system, Name: operatorApp}, &lease))
		for _, pod := range s.pods(t, system, operatorApp) {
			if holder := lease.Spec.HolderIdentity; holder != nil && strings.HasPrefix(*holder, pod.Name+"_") && pod.DeletionTimestamp == nil {
				leader = &pod
				return nil
			}
		}
		return errors.New("no running pod holds the lease")
	})
	return leader
}

// operatorIsLost cuts the leader off in the middle of a new tenant, so that it can neither finish nor give up its lease.
func (s *suite) operatorIsLost(t *testing.T) {
	const tenant = "e2e-half-made"
	exists := func(object client.Object) bool {
		err := s.Get(t.Context(), client.ObjectKey{Namespace: tenant, Name: gatewayApp}, object)
		must.Succeed(t, client.IgnoreNotFound(err))
		return !apierrors.IsNotFound(err)
	}
	gateway, calls := s.awaitPod(t, acme, gatewayApp, nil), s.acme.startTraffic(t, "notes_echo")
	api, undo := s.relayAPIServer(t, system, operatorApp, "operator")
	defer undo()
	leader := s.awaitLeader(t)

	api.state.Store(lagging)
	s.addTenant(t, tenant, "")
	eventually(t, func() error {
		if !exists(&corev1.ServiceAccount{}) {
			return errors.New("the operator has not begun")
		}
		return nil
	})
	api.state.Store(refusing)
	if exists(&appsv1.Deployment{}) {
		t.Fatal("the operator had finished, so this shows nothing")
	}
	undo()
	s.awaitPod(t, system, operatorApp, leader)
	s.awaitServing(t, s.fillTenant(t, tenant))

	t.Run("a standby takes over from a leader that stops", func(t *testing.T) {
		s.scaleOperator(t, 2)
		defer s.scaleOperator(t, 1)
		leader := s.awaitLeader(t)
		must.Succeed(t, s.Delete(t.Context(), leader))
		s.apply(t, tenant, grant("later", "atlas", "notes:write"))
		if s.awaitLeader(t).UID == leader.UID {
			t.Error("the lease did not pass")
		}
		s.apply(t, tenant, grant("later", "atlas", "notes:stats"))
		s.awaitReason(t, v1alpha1.KindToolGrant, tenant, "later", "Ready")
	})
	t.Run("a deletion that waits for all of a Tenant's objects ends", func(t *testing.T) {
		object := decode(t, "", tenantManifest(tenant))[0]
		must.Succeed(t, s.Delete(t.Context(), object, client.PropagationPolicy(metav1.DeletePropagationForeground)))
		s.awaitGone(t, object)
		if exists(&appsv1.Deployment{}) {
			t.Error("its gateway is still there")
		}
	})
	calls.finishWithoutFailure(t)
	s.expectNoRestart(t, gateway)
}
