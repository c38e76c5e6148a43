package controllers

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/controllers/render"
	"github.com/grantway/grantway/test/must"
)

// The tests share one API server, which has no controllers, kubelet or garbage collector.
var (
	apiServer *rest.Config
	admin     client.Client
)

func TestMain(m *testing.M) {
	if err := runWithAPIServer(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runWithAPIServer(m *testing.M) (err error) {
	if os.Getenv("KUBEBUILDER_ASSETS") == "" {
		return errors.New("these tests need an API server: run `make test`, or set KUBEBUILDER_ASSETS=$(hack/envtest-assets.sh)")
	}
	log.SetLogger(logr.Discard())
	env := &envtest.Environment{CRDDirectoryPaths: []string{"../config/crd/bases"}, ErrorIfCRDPathMissing: true, UseExistingCluster: new(false)}
	env.ControlPlane.GetAPIServer().Configure().
		Append("enable-admission-plugins", "OwnerReferencesPermissionEnforcement").
		Set("service-cluster-ip-range", "10.96.0.0/16")
	if apiServer, err = env.Start(); err != nil {
		return fmt.Errorf("starting the API server: %w", err)
	}
	defer func() { err = errors.Join(err, env.Stop()) }()

	scheme, err := NewScheme()
	if err != nil {
		return err
	}
	if admin, err = client.New(apiServer, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	for _, file := range []string{"manager/manager.yaml", "rbac/role.yaml", "rbac/service_account.yaml", "rbac/tenant_roles.yaml"} {
		text, err := os.ReadFile(filepath.Join("../config", file))
		if err != nil {
			return err
		}
		if _, err := applyManifests(context.Background(), string(text)); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	m.Run()
	return nil
}

// applyManifests is kubectl apply. A manifest without an apiVersion is one of Grantway's.
func applyManifests(ctx context.Context, text string) (objects []*unstructured.Unstructured, err error) {
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(text))
	for {
		object := &unstructured.Unstructured{}
		if err := decoder.Decode(&object.Object); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return objects, err
		}
		if object.GetAPIVersion() == "" {
			object.SetAPIVersion(v1alpha1.GroupVersion.String())
		}
		if err := admin.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("test"), client.ForceOwnership); err != nil {
			return objects, err
		}
		objects = append(objects, object)
	}
}

// apply keeps Grantway's resources until the test ends. Other objects stay, so each test has its own names.
func apply(t *testing.T, manifests ...string) {
	t.Helper()
	objects, err := applyManifests(t.Context(), strings.Join(manifests, "\n---\n"))
	for _, object := range objects {
		if object.GroupVersionKind().Group == v1alpha1.GroupVersion.Group {
			t.Cleanup(func() {
				must.Succeed(t, client.IgnoreNotFound(admin.Delete(context.WithoutCancel(t.Context()), object)))
			})
		}
	}
	must.Succeed(t, err)
}

func eventually(t *testing.T, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(25 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

type objectPointer[T any] interface {
	*T
	client.Object
}

// await returns an object once it exists and meets every condition.
func await[T any, P objectPointer[T]](t *testing.T, namespace, name string, conditions ...func(P) bool) P {
	t.Helper()
	var object P
	eventually(t, func() error {
		object = new(T)
		if err := admin.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, object); err != nil {
			return err
		}
		for _, holds := range conditions {
			if !holds(object) {
				object.SetManagedFields(nil)
				return fmt.Errorf("%T is not as expected: %+v", object, object)
			}
		}
		return nil
	})
	return object
}

func awaitGone[T any, P objectPointer[T]](t *testing.T, namespace, name string) {
	t.Helper()
	eventually(t, func() error {
		err := admin.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, P(new(T)))
		if apierrors.IsNotFound(err) {
			return nil
		}
		return errors.Join(fmt.Errorf("%T %s/%s is still there", new(T), namespace, name), err)
	})
}

// awaitReason waits for a resource's current generation to report a reason, with these words in its message.
func awaitReason[T any, P objectPointer[T]](t *testing.T, namespace, name, reason string, words ...string) P {
	t.Helper()
	return await(t, namespace, name, func(object P) bool {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		must.Succeed(t, err)
		var shared struct {
			Status v1alpha1.Status `json:"status"`
		}
		must.Succeed(t, runtime.DefaultUnstructuredConverter.FromUnstructured(content, &shared))
		ready := meta.FindStatusCondition(shared.Status.Conditions, v1alpha1.ConditionReady)
		if ready == nil || ready.Reason != reason || shared.Status.ObservedGeneration != object.GetGeneration() {
			return false
		}
		if (ready.Status == metav1.ConditionTrue) != (reason == "Ready") || ready.ObservedGeneration != object.GetGeneration() {
			t.Fatalf("the condition contradicts itself: %+v", ready)
		}
		return mentions([]string{ready.Message}, words...)
	})
}

func mentions(texts []string, words ...string) bool {
	for _, word := range words {
		if !strings.Contains(strings.Join(texts, "\n"), word) {
			return false
		}
	}
	return true
}

func awaitEvent(t *testing.T, regarding, note string) {
	t.Helper()
	eventually(t, func() error {
		var events eventsv1.EventList
		must.Succeed(t, admin.List(t.Context(), &events))
		for _, event := range events.Items {
			if event.Regarding.Name == regarding && strings.Contains(event.Note, note) {
				return nil
			}
		}
		return fmt.Errorf("%s has no Event that says %q", regarding, note)
	})
}

// edit changes an object as kubectl patch does.
func edit(t *testing.T, object client.Object, mergePatch string) {
	t.Helper()
	must.Succeed(t, admin.Patch(t.Context(), object, client.RawPatch(types.MergePatchType, []byte(mergePatch))))
}

// startPod starts a namespace's gateway.
func startPod(t *testing.T, namespace, ip string) *corev1.Pod {
	t.Helper()
	return startPodOf(t, namespace, render.GatewayName, ip)
}

// startPodOf does the work of the Deployment controller and the kubelet.
func startPodOf(t *testing.T, namespace, name, ip string) *corev1.Pod {
	t.Helper()
	deployment := await[appsv1.Deployment](t, namespace, name)
	replicaSet := &appsv1.ReplicaSet{
		ObjectMeta: childOf(deployment, "Deployment", deployment.Spec.Template),
		Spec:       appsv1.ReplicaSetSpec{Selector: deployment.Spec.Selector, Template: deployment.Spec.Template},
	}
	must.Succeed(t, admin.Create(t.Context(), replicaSet))
	return runPod(t, &corev1.Pod{ObjectMeta: childOf(replicaSet, "ReplicaSet", replicaSet.Spec.Template), Spec: replicaSet.Spec.Template.Spec}, ip)
}

func childOf(owner client.Object, kind string, template corev1.PodTemplateSpec) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		GenerateName:    "gateway-",
		Namespace:       owner.GetNamespace(),
		Labels:          template.Labels,
		Annotations:     template.Annotations,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind(kind))},
	}
}

func runPod(t *testing.T, pod *corev1.Pod, ip string) *corev1.Pod {
	t.Helper()
	must.Succeed(t, admin.Create(t.Context(), pod))
	pod.Status.PodIP = ip
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	must.Succeed(t, admin.Status().Update(t.Context(), pod))
	return pod
}
