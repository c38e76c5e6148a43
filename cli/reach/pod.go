package reach

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"

	"github.com/grantway/grantway/api/v1alpha1"
)

const gatewayPods = "app.kubernetes.io/name=grantway-gateway"

// ports are the pod's admin port and its public one, each from a free local port.
var ports = []string{":9090", ":8080"}

// Pod returns a gateway in a cluster. No route exposes its admin port, so
// this takes the right to read the admin Secret and to forward a port.
func Pod(ctx context.Context, config *rest.Config, namespace string) (*Gateway, error) {
	core, err := coreclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	pod, err := runningGateway(ctx, core, namespace)
	if err != nil {
		return nil, err
	}
	secret, err := core.Secrets(namespace).Get(ctx, v1alpha1.AdminSecretName, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("read the gateway's admin token: %w", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	giveUp := time.AfterFunc(askTimeout, cancel)
	defer giveUp.Stop()
	forwarded, err := forwardPorts(ctx, config, core, pod)
	if err != nil {
		cancel()
		return nil, fmt.Errorf("forward a port to the pod %s: %w", pod.Name, err)
	}
	local := func(i int) string { return fmt.Sprintf("http://127.0.0.1:%d", forwarded[i].Local) }
	return &Gateway{
		PublicURL: local(1), Close: cancel,
		name: "the pod " + pod.Name, adminURL: local(0), token: strings.TrimSpace(string(secret.Data[v1alpha1.AdminTokenKey])), client: Client,
	}, nil
}

func runningGateway(ctx context.Context, core coreclient.CoreV1Interface, namespace string) (*corev1.Pod, error) {
	pods, err := core.Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: gatewayPods})
	if err != nil {
		return nil, fmt.Errorf("find the gateway's pod: %w", err)
	}
	running := slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		return pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil
	})
	// During a rollout, the new pod may not have read its resources yet.
	if i := slices.IndexFunc(running, isReady); len(running) > 0 {
		return &running[max(i, 0)], nil
	}
	return nil, fmt.Errorf("no gateway is running in the namespace %s; name the tenant's with -n, or see `kubectl get tenants`", namespace)
}

func isReady(pod corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// forwardPorts returns loopback ports that lead to the pod until ctx ends.
func forwardPorts(ctx context.Context, config *rest.Config, core coreclient.CoreV1Interface, pod *corev1.Pod) ([]portforward.ForwardedPort, error) {
	transport, upgrader, err := spdy.RoundTripperFor(config)
	if err != nil {
		return nil, err
	}
	url := core.RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("portforward").URL()
	tunnel, err := portforward.NewSPDYOverWebsocketDialerForStreaming(url, config)
	if err != nil {
		return nil, err
	}
	// As in kubectl: some proxies pass only WebSockets, and older clusters only SPDY.
	direct := spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: transport}, http.MethodPost, url)
	dialer := portforward.NewFallbackDialerForStreaming(tunnel, direct, func(error) bool { return true })

	ready := make(chan struct{})
	forwarder, err := portforward.NewOnAddressesForStreamingWithContext(ctx, dialer, []string{"127.0.0.1"}, ports, ready, io.Discard, io.Discard)
	if err != nil {
		return nil, err
	}
	failed := make(chan error, 1)
	go func() { failed <- forwarder.ForwardPorts() }()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case err := <-failed:
		return nil, err
	case <-ready:
	}
	return forwarder.GetPorts()
}
