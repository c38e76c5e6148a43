package cli

import (
	"context"
	"fmt"
	"io"
	"net/http"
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

const (
	gatewayPods  = "app.kubernetes.io/name=grantway-gateway"
	opsPort      = "9090"
	adminTimeout = time.Minute
)

// askGateway calls one of the admin routes of a gateway in a cluster, and decodes its JSON.
// No route exposes them, so it takes the right to read the admin Secret and to forward a port.
func askGateway(ctx context.Context, config *rest.Config, namespace, method, route string, reply any) error {
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	core, err := coreclient.NewForConfig(config)
	if err != nil {
		return err
	}
	pod, err := runningGateway(ctx, core, namespace)
	if err != nil {
		return err
	}
	secret, err := core.Secrets(namespace).Get(ctx, v1alpha1.AdminSecretName, metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("read the gateway's admin token: %w", err)
	}
	port, err := forwardOpsPort(ctx, config, core, pod)
	if err != nil {
		return fmt.Errorf("forward a port to the pod %s: %w", pod.Name, err)
	}

	request, err := http.NewRequestWithContext(ctx, method, fmt.Sprintf("http://127.0.0.1:%d%s", port, route), nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(secret.Data[v1alpha1.AdminTokenKey])))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return fmt.Errorf("ask the pod %s: %w", pod.Name, err)
	}
	defer response.Body.Close()
	if err := decodeAnswer(response.StatusCode, response.Body, reply); err != nil {
		return fmt.Errorf("the pod %s answered %s: %w", pod.Name, response.Status, err)
	}
	return nil
}

func runningGateway(ctx context.Context, core coreclient.CoreV1Interface, namespace string) (*corev1.Pod, error) {
	pods, err := core.Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: gatewayPods})
	if err != nil {
		return nil, fmt.Errorf("find the gateway's pod: %w", err)
	}
	for _, pod := range pods.Items {
		if pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil {
			return &pod, nil
		}
	}
	return nil, fmt.Errorf("no gateway is running in the namespace %s; name the tenant's with -n, or see `kubectl get tenants`", namespace)
}

// forwardOpsPort returns a loopback port that leads to the pod until ctx ends.
func forwardOpsPort(ctx context.Context, config *rest.Config, core coreclient.CoreV1Interface, pod *corev1.Pod) (uint16, error) {
	transport, upgrader, err := spdy.RoundTripperFor(config)
	if err != nil {
		return 0, err
	}
	url := core.RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("portforward").URL()
	tunnel, err := portforward.NewSPDYOverWebsocketDialerForStreaming(url, config)
	if err != nil {
		return 0, err
	}
	// As in kubectl: some proxies pass only WebSockets, and older clusters only SPDY.
	direct := spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: transport}, http.MethodPost, url)
	dialer := portforward.NewFallbackDialerForStreaming(tunnel, direct, func(error) bool { return true })

	ready := make(chan struct{})
	forwarder, err := portforward.NewOnAddressesForStreamingWithContext(ctx, dialer, []string{"127.0.0.1"}, []string{":" + opsPort}, ready, io.Discard, io.Discard)
	if err != nil {
		return 0, err
	}
	failed := make(chan error, 1)
	go func() { failed <- forwarder.ForwardPorts() }()
	select {
	case <-ctx.Done():
		return 0, ctx.Err()
	case err := <-failed:
		return 0, err
	case <-ready:
	}
	ports, err := forwarder.GetPorts()
	if err != nil {
		return 0, err
	}
	return ports[0].Local, nil
}
