package controllers

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/controllers/render"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/test/must"
)

const gatewayName = render.GatewayName

func TestTenantYieldsAGateway(t *testing.T) {
	settings := testSettings()
	settings.TrustedProxies = []string{"10.1.0.0/16", "10.2.0.0/16"}
	settings.TenantDefaults.Instructions = "costs $$ in $(HOME)"
	settings.TenantDefaults.Route = &v1alpha1.Route{Ingress: &v1alpha1.IngressRoute{ClassName: "public"}}
	operator := (&operator{}).start(t, settings, manager.Options{})
	operator.answer("10.0.0.1", policy.Observations{})
	apply(t, `{kind: Tenant, metadata: {name: acme}, spec: {namespace: acme-tools, route: {ingress: {tlsSecretName: tls}}}}`)

	awaitReason[v1alpha1.Tenant](t, "", "acme", "GatewayUnavailable", "no pod")
	pod := startPod(t, "acme-tools", "10.0.0.1")
	tenant := awaitReason[v1alpha1.Tenant](t, "", "acme", "Ready")
	if tenant.Status.URL != "https://acme.mcp.example.com" || tenant.Status.Namespace != "acme-tools" || len(tenant.Finalizers) > 0 {
		t.Errorf("tenant: %+v", tenant)
	}
	awaitEvent(t, "acme", "Created Deployment")
	awaitEvent(t, "acme", "the gateway serves https://acme.mcp.example.com")

	ingress := await[networkingv1.Ingress](t, "acme-tools", gatewayName).Spec
	if *ingress.IngressClassName != "public" || ingress.Rules[0].Host != "acme.mcp.example.com" || ingress.TLS[0].SecretName != "tls" {
		t.Errorf("ingress: %+v", ingress)
	}
	if ports := await[corev1.Service](t, "acme-tools", gatewayName).Spec.Ports; len(ports) != 1 || ports[0].TargetPort.StrVal != "http" {
		t.Errorf("the Service must expose the public port alone: %+v", ports)
	}
	if gateway := pod.Spec.Containers[0]; gateway.Resources.Limits.Memory().String() != "2Gi" || gateway.Env[len(gateway.Env)-1].Value != fmt.Sprint(1792<<20) {
		t.Errorf("memory is not bounded: %v, %v", gateway.Resources, gateway.Env)
	}
	args := pod.Spec.Containers[0].Args
	if !mentions(args, "10.1.0.0/16,10.2.0.0/16", `"url":"https://acme.mcp.example.com"`, "costs $$$$ in $$(HOME)") {
		t.Errorf("args: %q", args)
	}

	token := await[corev1.Secret](t, "acme-tools", v1alpha1.AdminSecretName).Data[v1alpha1.AdminTokenKey]
	eventually(t, func() error {
		if len(token) < 26 || operator.tokenSentTo("10.0.0.1") != string(token) {
			return fmt.Errorf("the gateway was not asked with its own token of %d bytes", len(token))
		}
		return nil
	})
}

func TestGatewayPassesRestrictedPodSecurity(t *testing.T) {
	startOperator(t)
	apply(t,
		`{apiVersion: v1, kind: Namespace, metadata: {name: strict, labels: {pod-security.kubernetes.io/enforce: restricted}}}`,
		`{kind: Tenant, metadata: {name: strict}}`)
	admitted := startPod(t, "strict", "10.0.0.1")

	lax := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "lax", Namespace: "strict"}, Spec: admitted.Spec}
	lax.Spec.SecurityContext = nil
	if err := admin.Create(t.Context(), lax); !apierrors.IsForbidden(err) {
		t.Fatalf("the namespace enforces nothing: %v", err)
	}
}

func TestGatewayMayReadOnlyWhatIsItsOwn(t *testing.T) {
	startOperator(t)
	apply(t, `{kind: Tenant, metadata: {name: least}, spec: {route: {ingress: {tlsSecretName: tls}}}}`)
	awaitReason[v1alpha1.Tenant](t, "", "least", "GatewayUnavailable")
	expect := func(allowed bool, verb, group, resource, namespace, name string) {
		t.Helper()
		eventually(t, func() error {
			review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
				User:               "system:serviceaccount:least:" + gatewayName,
				ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: verb, Group: group, Resource: resource, Namespace: namespace, Name: name},
			}}
			must.Succeed(t, admin.Create(t.Context(), review))
			if review.Status.Allowed != allowed {
				return fmt.Errorf("%+v: allowed is %v", review.Spec.ResourceAttributes, review.Status.Allowed)
			}
			return nil
		})
	}
	expect(true, "watch", "grantway.dev", "toolgrants", "least", "")
	expect(true, "watch", "grantway.dev", "tenants", "", "least")
	expect(false, "get", "grantway.dev", "tenants", "", "other")
	expect(false, "list", "grantway.dev", "toolgrants", "other", "")
	expect(false, "update", "grantway.dev", "toolgrants", "least", "any")
	expect(false, "get", "", "secrets", "least", "any")

	const labelled = `{apiVersion: v1, kind: Secret, metadata: {name: %s, namespace: least, labels: {grantway.dev/allow: "true"}}}`
	edit(t, await[corev1.Secret](t, "least", v1alpha1.AdminSecretName), `{"metadata": {"labels": {"grantway.dev/allow": "true"}}}`)
	apply(t, fmt.Sprintf(labelled, "tls"), fmt.Sprintf(labelled, "key"))
	expect(true, "watch", "", "secrets", "least", "key")
	expect(false, "list", "", "secrets", "least", "")
	expect(false, "get", "", "secrets", "least", "tls")
	expect(false, "get", "", "secrets", "least", v1alpha1.AdminSecretName)

	edit(t, await[corev1.Secret](t, "least", "key"), `{"metadata": {"labels": null}}`)
	expect(false, "get", "", "secrets", "least", "key")
}

func TestUnchangedClusterIsNotWritten(t *testing.T) {
	operator := startOperator(t)
	operator.answer("10.0.0.1", listing(1, "resolve"))
	apply(t, `{kind: Tenant, metadata: {name: quiet}, spec: {resources: {limits: {cpu: "0.5", memory: 1024Mi}},
		route: {ingress: {annotations: {a: b}, tlsSecretName: tls}}}}`)
	startPod(t, "quiet", "10.0.0.1")
	applySmallTenant(t, "quiet")
	awaitReason[v1alpha1.McpServer](t, "quiet", "links", "Ready")

	// What others add is theirs, and no cause to write.
	edit(t, await[appsv1.Deployment](t, "quiet", gatewayName), `{"spec": {"template": {"metadata": {"annotations": {"restartedAt": "now"}}}}}`)
	operator.expectNoWrites(t, "quiet")
}

func TestDriftIsRepaired(t *testing.T) {
	startOperator(t)
	apply(t, `{kind: Tenant, metadata: {name: drift}}`)
	awaitReason[v1alpha1.Tenant](t, "", "drift", "GatewayUnavailable")

	deploymentSpec := func(d *appsv1.Deployment) any { return d.Spec }
	expectRepair(t, "drift", gatewayName, `{"spec": {"replicas": 3}}`, deploymentSpec)
	expectRepair(t, "drift", gatewayName, `{"spec": {"template": {"spec": {"securityContext": null}}}}`, deploymentSpec)
	expectRepair(t, "drift", gatewayName, `{"spec": {"template": {"spec": {"containers": [{"name": "gateway", "image": "other"}]}}}}`, deploymentSpec)
	expectRepair(t, "drift", gatewayName, `{"metadata": {"labels": null}}`, func(d *appsv1.Deployment) any { return d.Labels })
	expectRepair(t, "drift", gatewayName, `{"metadata": {"ownerReferences": null}}`, func(s *corev1.Service) any { return s.OwnerReferences })
	expectRepair(t, "drift", gatewayName, `{"spec": {"selector": {"extra": "x"}}}`, func(s *corev1.Service) any { return s.Spec })
	expectRepair(t, "drift", gatewayName, `{"spec": {"ingress": [{}]}}`, func(p *networkingv1.NetworkPolicy) any { return p.Spec })
	expectRepair(t, "drift", gatewayName, `{"rules": [{"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}]}`,
		func(r *rbacv1.Role) any { return r.Rules })
	expectRepair(t, "", "grantway:gateway:drift", `{"subjects": [{"kind": "User", "name": "other"}]}`,
		func(b *rbacv1.ClusterRoleBinding) any { return b.Subjects })
	awaitEvent(t, "drift", "Repaired Role")

	deleted := await[networkingv1.Ingress](t, "drift", gatewayName)
	must.Succeed(t, admin.Delete(t.Context(), deleted))
	await(t, "drift", gatewayName, func(ingress *networkingv1.Ingress) bool { return ingress.UID != deleted.UID })
}

func expectRepair[T any, P objectPointer[T]](t *testing.T, namespace, name, damage string, part func(P) any) {
	t.Helper()
	wanted, damaged := part(await[T, P](t, namespace, name)), await[T, P](t, namespace, name)
	edit(t, damaged, damage)
	await(t, namespace, name, func(object P) bool {
		return object.GetResourceVersion() != damaged.GetResourceVersion() && reflect.DeepEqual(part(object), wanted)
	})
}

func TestOnlyThePodsOwnSettingsRestartIt(t *testing.T) {
	operator := startOperator(t)
	operator.answer("10.0.0.1", policy.Observations{})
	apply(t, `{kind: Tenant, metadata: {name: edits}, spec: {route: {ingress: {annotations: {a: b}}}}}`)
	startPod(t, "edits", "10.0.0.1")
	awaitReason[v1alpha1.Tenant](t, "", "edits", "Ready")

	apply(t, `{kind: Tenant, metadata: {name: edits}, spec: {url: "http://edits.test:8080/", instructions: Be brief.}}`)
	awaitReason[v1alpha1.Tenant](t, "", "edits", "Ready")
	await(t, "edits", gatewayName, func(i *networkingv1.Ingress) bool {
		return i.Spec.Rules[0].Host == "edits.test" && i.Annotations["a"] == ""
	})
	if generation := await[appsv1.Deployment](t, "edits", gatewayName).Generation; generation != 1 {
		t.Errorf("the Deployment is at generation %d", generation)
	}

	// A new admin token needs a new pod, and the old one no longer counts.
	must.Succeed(t, admin.Delete(t.Context(), await[corev1.Secret](t, "edits", v1alpha1.AdminSecretName)))
	await(t, "edits", gatewayName, func(d *appsv1.Deployment) bool { return d.Generation == 2 })
	awaitReason[v1alpha1.Tenant](t, "", "edits", "GatewayUnavailable")
}

func TestForeignObjectsAreLeftAlone(t *testing.T) {
	startOperator(t)
	for name, foreign := range map[string]string{
		"account": `{apiVersion: v1, kind: ServiceAccount, metadata: {name: grantway-gateway, namespace: account}}`,
		"secret":  `{apiVersion: v1, kind: Secret, metadata: {name: grantway-admin, namespace: secret}}`,
		"volume": `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: grantway-store-volume, namespace: volume},
			spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}`,
	} {
		t.Run(name, func(t *testing.T) {
			apply(t, `{apiVersion: v1, kind: Namespace, metadata: {name: `+name+`}}`)
			before, err := applyManifests(t.Context(), foreign)
			must.Succeed(t, err)
			apply(t, `{kind: Tenant, metadata: {name: `+name+`}}`)
			awaitReason[v1alpha1.Tenant](t, "", name, "NotOwned", before[0].GetKind(), before[0].GetName())
			awaitGone[rbacv1.RoleBinding](t, name, gatewayName)

			after := before[0].DeepCopy()
			must.Succeed(t, admin.Get(t.Context(), client.ObjectKeyFromObject(after), after))
			if after.GetResourceVersion() != before[0].GetResourceVersion() {
				t.Errorf("it became %+v", after)
			}
		})
	}
}

func TestRecreatedTenantGetsItsVolumeBack(t *testing.T) {
	startOperator(t)
	const manifest = `{kind: Tenant, metadata: {name: again}}`
	apply(t, manifest)
	first := awaitReason[v1alpha1.Tenant](t, "", "again", "GatewayUnavailable")
	volume := await[corev1.PersistentVolumeClaim](t, "again", "grantway-store-again")
	secret := await[corev1.Secret](t, "again", v1alpha1.AdminSecretName)
	if owners := slices.Concat(volume.OwnerReferences, await[corev1.Namespace](t, "", "again").OwnerReferences); len(owners) > 0 {
		t.Fatalf("the volume or the namespace would be deleted with %+v", owners)
	}

	must.Succeed(t, admin.Delete(t.Context(), first))
	apply(t, manifest)
	second := awaitReason[v1alpha1.Tenant](t, "", "again", "GatewayUnavailable", "no pod")
	await(t, "again", gatewayName, func(d *appsv1.Deployment) bool {
		return metav1.IsControlledBy(d, second) && len(d.OwnerReferences) == 1
	})
	await(t, "again", volume.Name, func(claim *corev1.PersistentVolumeClaim) bool { return claim.UID == volume.UID })
	await(t, "again", secret.Name, func(s *corev1.Secret) bool { return !reflect.DeepEqual(s.Data, secret.Data) })
}

func TestVolumeOnlyGrows(t *testing.T) {
	startOperator(t)
	const class = `{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: disks}, provisioner: none, allowVolumeExpansion: %v}`
	const tenant = `{kind: Tenant, metadata: {name: grows}, spec: {storage: {className: disks, size: %s}}}`
	hasSize := func(size string) func(*corev1.PersistentVolumeClaim) bool {
		return func(claim *corev1.PersistentVolumeClaim) bool {
			return claim.Spec.Resources.Requests.Storage().String() == size
		}
	}
	apply(t, fmt.Sprintf(class, false), fmt.Sprintf(tenant, "2Gi"))
	claim := await(t, "grows", "grantway-store-grows", hasSize("2Gi"))
	claim.Status.Phase = corev1.ClaimBound
	must.Succeed(t, admin.Status().Update(t.Context(), claim))

	apply(t, fmt.Sprintf(tenant, "3Gi"))
	await(t, "", "grows", func(tenant *v1alpha1.Tenant) bool {
		return mentions(tenant.Status.Warnings, "spec.storage.size", "stays at 2Gi")
	})

	apply(t, fmt.Sprintf(class, true), fmt.Sprintf(tenant, "4Gi"))
	await(t, "grows", claim.Name, hasSize("4Gi"))
	apply(t, fmt.Sprintf(tenant, "1Gi"))
	awaitReason[v1alpha1.Tenant](t, "", "grows", "GatewayUnavailable")
	await(t, "grows", claim.Name, hasSize("4Gi"))
}

func TestOnlyTheLeaderActs(t *testing.T) {
	elect := manager.Options{LeaderElection: true, LeaderElectionID: "test", LeaderElectionNamespace: "grantway-system", LeaderElectionReleaseOnCancel: true}
	leader := (&operator{}).start(t, testSettings(), elect)
	<-leader.manager.Elected()
	standby := (&operator{}).start(t, testSettings(), elect)
	standby.manager.GetCache().WaitForCacheSync(t.Context())

	apply(t, `{kind: Tenant, metadata: {name: led}}`)
	awaitReason[v1alpha1.Tenant](t, "", "led", "GatewayUnavailable")
	if writes := standby.takeWrites(); len(writes) > 0 {
		t.Errorf("the standby wrote: %q", writes)
	}

	leader.stop()
	apply(t, `{kind: Tenant, metadata: {name: led}, spec: {instructions: Be brief.}}`)
	awaitReason[v1alpha1.Tenant](t, "", "led", "GatewayUnavailable")
}
