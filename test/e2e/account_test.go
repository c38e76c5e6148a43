//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// accountPod calls a tool with three tokens: one for the tenant's URL, one for another tenant's, and one for the API server.
const accountPod = `{apiVersion: v1, kind: Pod, metadata: {name: %[1]s, labels: {app.kubernetes.io/name: %[1]s}}, spec: {
	serviceAccountName: %[1]s, terminationGracePeriodSeconds: 1,
	containers: [{name: agent, image: %[2]q, imagePullPolicy: IfNotPresent, volumeMounts: [{name: tokens, mountPath: /tokens}],
		args: [agent, "http://grantway-gateway.%[3]s.svc/api/v1/tools/notes_echo", /tokens/own, /tokens/other, /tokens/api]}],
	volumes: [{name: tokens, projected: {sources: [
		{serviceAccountToken: {path: own, audience: "http://%[3]s.%[4]s"}},
		{serviceAccountToken: {path: other, audience: "http://other.%[4]s"}},
		{serviceAccountToken: {path: api}}]}}]}}`

func (s *suite) podCallsWithItsServiceAccount(t *testing.T) {
	account := func(name string) string {
		return `{apiVersion: v1, kind: ServiceAccount, metadata: {name: ` + name + `}}`
	}
	// The pods are in another namespace than the tenant's, and only one's account is an Agent's.
	s.apply(t, acme, grant("indexer", "indexer", "notes:echo"),
		`{kind: Agent, metadata: {name: indexer}, spec: {tokens: [{name: pod, scopes: ["notes:*"], serviceAccount: {namespace: `+globex+`, name: indexer}}]}}`)
	for _, name := range []string{"indexer", "stranger"} {
		pod := fmt.Sprintf(accountPod, name, *upstreamImage, acme, domain)
		s.apply(t, globex, account(name), pod)
		defer s.remove(t, globex, pod)
	}
	const allRefused = "invalid_token invalid_token invalid_token"
	s.awaitLastLine(t, globex, "indexer", "agent:indexer invalid_token invalid_token")
	s.awaitLastLine(t, globex, "stranger", allRefused)

	// A new account of the same name does not bring the old one's tokens back.
	s.remove(t, globex, account("indexer"))
	s.apply(t, globex, account("indexer"))
	s.awaitLastLine(t, globex, "indexer", allRefused)
}

func (c cluster) awaitLastLine(t *testing.T, namespace, pod, want string) {
	t.Helper()
	eventually(t, func() error {
		line, err := c.clientset.CoreV1().Pods(namespace).GetLogs(pod, &corev1.PodLogOptions{TailLines: new(int64(1))}).DoRaw(t.Context())
		if got := strings.TrimSpace(string(line)); err == nil && got != want {
			return fmt.Errorf("%s printed %q, want %q", pod, got, want)
		}
		return err
	})
}
