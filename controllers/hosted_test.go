package controllers

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/controllers/render"
	"github.com/grantway/grantway/runtime/bridge"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/test/must"
)

const keyFromSecret = `env: [{name: KEY, valueFrom: {secretKeyRef: {name: key, key: key}}}]`

func startTenant(t *testing.T, name string) *operator {
	t.Helper()
	operator := startOperator(t)
	apply(t, fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {pod-security.kubernetes.io/enforce: restricted}}}`, name),
		fmt.Sprintf(`{kind: Tenant, metadata: {name: %s}}`, name))
	return operator
}

func hostedServer(namespace, name, fields string) string {
	return fmt.Sprintf(`{kind: McpServer, metadata: {name: %s, namespace: %s}, spec: {hosted: {image: "tools:1", command: [serve], %s}}}`, name, namespace, fields)
}

func keySecret(namespace, value string, allowed bool) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: %s, labels: {grantway.dev/allow: "%v"}}, stringData: {key: %s}}`, namespace, allowed, value)
}

func awaitHostedGone(t *testing.T, namespace, server string) {
	t.Helper()
	name := policy.HostedName(server)
	awaitGone[appsv1.Deployment](t, namespace, name)
	awaitGone[corev1.Service](t, namespace, name)
	awaitGone[corev1.Secret](t, namespace, name)
	awaitGone[networkingv1.NetworkPolicy](t, namespace, name)
}

func TestHostedServerYieldsAPod(t *testing.T) {
	const namespace = "hosting"
	operator, server := startTenant(t, namespace), "1.dotted."+strings.Repeat("long", 50)
	name := policy.HostedName(server)
	apply(t, keySecret(namespace, "hunter2", true),
		hostedServer(namespace, server, keyFromSecret+`, imagePullSecrets: [{name: key}], resources: {limits: {cpu: 1, memory: 1.5Gi}},
			mounts: [{mountPath: /key, secret: {secretName: key}}, {mountPath: /work, emptyDir: {}}]`),
		hostedServer(namespace, "web", `transport: HTTP, port: 8000, runAsUser: 1000`))
	awaitReason[v1alpha1.McpServer](t, namespace, server, "PodUnavailable", "no pod")

	token := await[corev1.Secret](t, namespace, v1alpha1.AdminSecretName).Data[v1alpha1.AdminTokenKey]
	if got := await[corev1.Secret](t, namespace, name).Data["credential"]; string(got) != bridge.Credential(string(token), server) {
		t.Error("the bridge does not have the gateway's credential")
	}
	startPodOf(t, namespace, policy.HostedName("web"), "10.0.1.2")
	pod := startPodOf(t, namespace, name, "10.0.1.1")
	if *pod.Spec.AutomountServiceAccountToken {
		t.Error("the pod has a token that nobody asked for")
	}
	awaitReason[v1alpha1.McpServer](t, namespace, server, "Pending")

	failPod(t, pod, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}})
	awaitReason[v1alpha1.McpServer](t, namespace, server, "PodUnavailable", "ImagePullBackOff")
	failPod(t, pod, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "OOMKilled", ExitCode: 137}})
	awaitReason[v1alpha1.McpServer](t, namespace, server, "PodUnavailable", "137, OOMKilled")

	operator.expectNoWrites(t, namespace)
	edit(t, await[appsv1.Deployment](t, namespace, name), `{"spec": {"replicas": 3}}`)
	await(t, namespace, name, func(d *appsv1.Deployment) bool { return *d.Spec.Replicas == 1 })
	edit(t, await[networkingv1.NetworkPolicy](t, namespace, name), `{"spec": {"ingress": [{}]}}`)
	await(t, namespace, name, func(p *networkingv1.NetworkPolicy) bool { return len(p.Spec.Ingress[0].From) == 1 })
}

func failPod(t *testing.T, pod *corev1.Pod, state corev1.ContainerState) {
	t.Helper()
	pod.Status.Conditions, pod.Status.ContainerStatuses = nil, []corev1.ContainerStatus{{Name: "server", State: state}}
	must.Succeed(t, admin.Status().Update(t.Context(), pod))
}

func TestHostedServerFollowsItsSecret(t *testing.T) {
	const namespace = "rotating"
	startTenant(t, namespace)
	name := policy.HostedName("tools")
	apply(t, keySecret(namespace, "first", true), hostedServer(namespace, "tools", keyFromSecret))
	before := await[appsv1.Deployment](t, namespace, name).Spec.Template.Annotations[render.RevisionAnnotation]
	apply(t, keySecret(namespace, "second", true))
	await(t, namespace, name, func(d *appsv1.Deployment) bool {
		return d.Spec.Template.Annotations[render.RevisionAnnotation] != before
	})

	apply(t, keySecret(namespace, "second", false))
	awaitReason[v1alpha1.McpServer](t, namespace, "tools", "SecretUnavailable", "kubectl label")
	awaitHostedGone(t, namespace, "tools")
}

func TestHostedServerReachesOnlyWhatIsAllowed(t *testing.T) {
	const namespace = "greedy"
	startTenant(t, namespace)
	apply(t, keySecret(namespace, "private", false), hostedServer(namespace, "victim", ""),
		`{apiVersion: v1, kind: ServiceAccount, metadata: {name: deployer, namespace: greedy}}`,
		`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: database, namespace: greedy},
			spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
	credential := await[corev1.Secret](t, namespace, policy.HostedName("victim"))
	edit(t, credential, `{"metadata": {"labels": {"grantway.dev/allow": "true"}}}`)

	for server, test := range map[string]struct{ fields, reason string }{
		"env":        {keyFromSecret, "SecretUnavailable"},
		"mount":      {`mounts: [{mountPath: /a, secret: {secretName: key}}]`, "SecretUnavailable"},
		"pull":       {`imagePullSecrets: [{name: key}]`, "SecretUnavailable"},
		"admin":      {`mounts: [{mountPath: /a, secret: {secretName: grantway-admin}}]`, "SecretUnavailable"},
		"credential": {`mounts: [{mountPath: /a, secret: {secretName: ` + credential.Name + `}}]`, "SecretUnavailable"},
		"argument":   {`args: ["$(GRANTWAY_BRIDGE_CREDENTIAL)"]`, "Invalid"},
		"claim":      {`mounts: [{mountPath: /a, persistentVolumeClaim: {claimName: database}}]`, "VolumeUnavailable"},
		"account":    {`serviceAccountName: deployer`, "AccountUnavailable"},
	} {
		apply(t, hostedServer(namespace, server, test.fields))
		awaitReason[v1alpha1.McpServer](t, namespace, server, test.reason)
		awaitHostedGone(t, namespace, server)
	}
	edit(t, await[corev1.PersistentVolumeClaim](t, namespace, "database"), `{"metadata": {"labels": {"grantway.dev/allow": "true"}}}`)
	await[appsv1.Deployment](t, namespace, policy.HostedName("claim"))

	edit(t, await[corev1.ServiceAccount](t, namespace, "deployer"), `{"metadata": {"labels": {"grantway.dev/allow": "true"}}}`)
	await[appsv1.Deployment](t, namespace, policy.HostedName("account"))
	edit(t, await[corev1.ServiceAccount](t, namespace, "deployer"), `{"metadata": {"labels": null}}`)
	awaitHostedGone(t, namespace, "account")
}

func TestHostedObjectsGoWithTheirReason(t *testing.T) {
	const namespace = "leaving"
	startTenant(t, namespace)
	foreign := policy.HostedName("blocked")
	apply(t, `{apiVersion: v1, kind: Service, metadata: {name: `+foreign+`, namespace: leaving}, spec: {ports: [{port: 1}]}}`, hostedServer(namespace, "blocked", ""))
	awaitReason[v1alpha1.McpServer](t, namespace, "blocked", "NotOwned", "Service")
	for _, server := range []string{"changed", "deleted", "refused", "tenantless"} {
		apply(t, hostedServer(namespace, server, ""))
		await[appsv1.Deployment](t, namespace, policy.HostedName(server))
	}

	apply(t, `{kind: McpServer, metadata: {name: changed, namespace: leaving}, spec: {remote: {url: "https://example.com/mcp"}}}`)
	awaitHostedGone(t, namespace, "changed")
	must.Succeed(t, admin.Delete(t.Context(), await[v1alpha1.McpServer](t, namespace, "deleted"), client.PropagationPolicy(metav1.DeletePropagationBackground)))
	awaitHostedGone(t, namespace, "deleted")
	apply(t, hostedServer(namespace, "refused", `resources: {requests: {cpu: 2}, limits: {cpu: 1}}`))
	awaitReason[v1alpha1.McpServer](t, namespace, "refused", "ApplyFailed", "cpu")
	awaitGone[appsv1.Deployment](t, namespace, policy.HostedName("refused"))

	must.Succeed(t, admin.Delete(t.Context(), await[v1alpha1.Tenant](t, "", namespace)))
	awaitHostedGone(t, namespace, "tenantless")
	await(t, namespace, foreign, func(s *corev1.Service) bool { return s.Spec.Ports[0].Port == 1 })
}
