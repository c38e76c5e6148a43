//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/controllers"
	"github.com/grantway/grantway/test/must"
)

var (
	kubeconfig    = flag.String("cluster", "", "the kubeconfig of a disposable cluster")
	ingress       = flag.String("ingress", "", "the host:port at which its Ingress controller answers plain HTTP")
	ingressClass  = flag.String("ingress-class", "", "that controller's class, unless it is the default")
	hostAddress   = flag.String("host-address", "", "an IP address of this machine that its pods can reach")
	image         = flag.String("image", "", "Grantway's image, with a tag")
	upstreamImage = flag.String("upstream-image", "", "the image of test/e2e/upstream")
	bin           = flag.String("bin", "", "the folder that holds helm, kubectl and grantway")
)

// cluster is the one that the flags name. The user's current context is never read.
type cluster struct {
	client.Client
	clientset *kubernetes.Clientset
	// apiServer is its URL.
	apiServer string
}

func connectToCluster(t *testing.T) cluster {
	t.Helper()
	if *kubeconfig == "" || *ingress == "" || *hostAddress == "" || *image == "" || *upstreamImage == "" || *bin == "" {
		t.Fatal("run these tests by `make e2e E2E_KUBECONFIG=... E2E_INGRESS=... E2E_HOST_ADDRESS=...`")
	}
	file, err := loadKubeconfig()
	must.Succeed(t, err)
	config, err := clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	must.Succeed(t, err)
	config.QPS = -1
	log.SetLogger(logr.Discard())
	scheme, err := controllers.NewScheme()
	must.Succeed(t, err)
	objects, err := client.New(config, client.Options{Scheme: scheme})
	must.Succeed(t, err)
	clientset, err := kubernetes.NewForConfig(config)
	must.Succeed(t, err)
	return cluster{objects, clientset, config.Host}
}

func loadKubeconfig() (*clientcmdapi.Config, error) {
	return (&clientcmd.ClientConfigLoadingRules{ExplicitPath: *kubeconfig}).Load()
}

func eventually(t *testing.T, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

// run returns the standard output of helm, kubectl or grantway.
func run(kubeconfig, program string, args ...string) (string, error) {
	var stderr bytes.Buffer
	command := exec.Command(filepath.Join(*bin, program), args...)
	command.Env, command.Stderr = append(os.Environ(), "KUBECONFIG="+kubeconfig, "HELM_KUBECONTEXT=", "HELM_KUBEAPISERVER="), &stderr
	stdout, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w: %s", program, strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(stdout)), nil
}

// decode reads manifests into a namespace. One without an apiVersion is Grantway's.
func decode(t *testing.T, namespace string, manifests ...string) (objects []*unstructured.Unstructured) {
	t.Helper()
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(strings.Join(manifests, "\n---\n")))
	for {
		object := &unstructured.Unstructured{}
		err := decoder.Decode(&object.Object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		must.Succeed(t, err)
		if object.GetAPIVersion() == "" {
			object.SetAPIVersion(v1alpha1.GroupVersion.String())
		}
		object.SetNamespace(namespace)
		objects = append(objects, object)
	}
}

func (c cluster) apply(t *testing.T, namespace string, manifests ...string) {
	t.Helper()
	for _, object := range decode(t, namespace, manifests...) {
		must.Succeed(t, c.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("e2e"), client.ForceOwnership))
	}
}

// remove deletes objects, and waits until they are gone.
func (c cluster) remove(t *testing.T, namespace string, manifests ...string) {
	t.Helper()
	ctx, objects := context.WithoutCancel(t.Context()), decode(t, namespace, manifests...)
	for _, object := range objects {
		must.Succeed(t, client.IgnoreNotFound(c.Delete(ctx, object, client.PropagationPolicy(metav1.DeletePropagationBackground))))
	}
	for _, object := range objects {
		c.awaitGone(t, object)
	}
}

// awaitGone waits until an object is gone. If it has a UID, another of its name may have taken its place.
func (c cluster) awaitGone(t *testing.T, object client.Object) {
	t.Helper()
	uid := object.GetUID()
	eventually(t, func() error {
		err := c.Get(context.WithoutCancel(t.Context()), client.ObjectKeyFromObject(object), object)
		if apierrors.IsNotFound(err) || uid != "" && object.GetUID() != uid {
			return nil
		}
		return errors.Join(fmt.Errorf("%s is still there, with the finalizers %q", object.GetName(), object.GetFinalizers()), err)
	})
}

func (c cluster) patchDeployment(t *testing.T, namespace, name, patch string) {
	t.Helper()
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	must.Succeed(t, c.Patch(context.WithoutCancel(t.Context()), deployment, client.RawPatch(types.StrategicMergePatchType, []byte(patch))))
}

// awaitStatus waits until a resource's status describes its current generation, and is accepted.
func (c cluster) awaitStatus(t *testing.T, kind, namespace, name string, accept func(ready metav1.Condition, warnings string) bool) {
	t.Helper()
	eventually(t, func() error {
		object := decode(t, namespace, fmt.Sprintf("{kind: %s}", kind))[0]
		if err := c.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, object); err != nil {
			return err
		}
		var status v1alpha1.Status
		content, _ := object.Object["status"].(map[string]any)
		must.Succeed(t, runtime.DefaultUnstructuredConverter.FromUnstructured(content, &status))
		ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
		if ready == nil || status.ObservedGeneration != object.GetGeneration() || !accept(*ready, strings.Join(status.Warnings, "\n")) {
			return fmt.Errorf("%s %s has the status %v", kind, name, content)
		}
		return nil
	})
}

func (c cluster) awaitReason(t *testing.T, kind, namespace, name, reason string) {
	t.Helper()
	c.awaitStatus(t, kind, namespace, name, func(ready metav1.Condition, _ string) bool { return ready.Reason == reason })
}

func (c cluster) pods(t *testing.T, namespace, app string) []corev1.Pod {
	t.Helper()
	var pods corev1.PodList
	must.Succeed(t, c.List(t.Context(), &pods, client.InNamespace(namespace), client.MatchingLabels{"app.kubernetes.io/name": app}))
	return pods.Items
}

// awaitPod waits until an app's only pod is Ready, and is not the one that it replaces.
func (c cluster) awaitPod(t *testing.T, namespace, app string, replaces *corev1.Pod) (pod *corev1.Pod) {
	t.Helper()
	eventually(t, func() error {
		pods := c.pods(t, namespace, app)
		if len(pods) != 1 || replaces != nil && pods[0].UID == replaces.UID {
			return fmt.Errorf("%s/%s has %d pods, and no new one alone", namespace, app, len(pods))
		}
		pod = &pods[0]
		for _, condition := range pod.Status.Conditions {
			if condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue {
				return nil
			}
		}
		return fmt.Errorf("%s/%s is not Ready: %+v", namespace, pod.Name, pod.Status)
	})
	return pod
}

func (c cluster) expectNoRestart(t *testing.T, gateway *corev1.Pod) {
	t.Helper()
	now := c.awaitPod(t, gateway.Namespace, gatewayApp, nil)
	if now.UID != gateway.UID || now.Status.ContainerStatuses[0].RestartCount > 0 {
		t.Error("the gateway restarted")
	}
}

func (c cluster) awaitNoPod(t *testing.T, namespace, app string) {
	t.Helper()
	eventually(t, func() error {
		if pods := c.pods(t, namespace, app); len(pods) > 0 {
			return fmt.Errorf("%s/%s is still there", namespace, pods[0].Name)
		}
		return nil
	})
}

// logPods prints the end of each pod's log, for a failure's post-mortem.
func (c cluster) logPods(t *testing.T, namespace string) {
	ctx, pods := context.WithoutCancel(t.Context()), c.clientset.CoreV1().Pods(namespace)
	list, err := pods.List(ctx, metav1.ListOptions{})
	if err != nil {
		t.Log(err)
		return
	}
	for _, pod := range list.Items {
		tail, err := pods.GetLogs(pod.Name, &corev1.PodLogOptions{Container: pod.Spec.Containers[0].Name, TailLines: new(int64(40))}).DoRaw(ctx)
		t.Logf("%s/%s (%s, %v):\n%s", namespace, pod.Name, pod.Status.Phase, err, tail)
	}
}
