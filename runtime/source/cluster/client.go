package cluster

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"

	"github.com/grantway/grantway/api/v1alpha1"
)

// newClients returns clients for Grantway's API group and the core group, which share their connections.
func newClients(base *rest.Config) (grantway, core rest.Interface, err error) {
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		return nil, nil, err
	}
	scheme.AddKnownTypes(corev1.SchemeGroupVersion,
		&corev1.ConfigMap{}, &corev1.ConfigMapList{}, &corev1.Secret{}, &corev1.SecretList{}, &corev1.Service{}, &corev1.ServiceList{})
	metav1.AddToGroupVersion(scheme, corev1.SchemeGroupVersion)

	config := rest.CopyConfig(base)
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	// client-go's limiter would take minutes over 1,000 Secrets, and queue the
	// grants behind them. The reads of Secrets are paced where they are made.
	config.QPS = -1
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, nil, fmt.Errorf("set up the Kubernetes client: %w", err)
	}

	config.APIPath, config.GroupVersion = "/apis", &v1alpha1.GroupVersion
	if grantway, err = rest.RESTClientForConfigAndClient(config, httpClient); err != nil {
		return nil, nil, err
	}
	config.APIPath, config.GroupVersion = "/api", &corev1.SchemeGroupVersion
	core, err = rest.RESTClientForConfigAndClient(config, httpClient)
	return grantway, core, err
}

// query selects the objects of one watch.
type query struct {
	client    rest.Interface
	resource  string
	namespace string // empty for a cluster-scoped kind
	name      string // if set, only this object, as RBAC's resourceNames requires
}

func (q query) request(options metav1.ListOptions) *rest.Request {
	if q.name != "" {
		options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, q.name).String()
	}
	return q.client.Get().
		NamespaceIfScoped(q.namespace, q.namespace != "").
		Resource(q.resource).
		VersionedParams(&options, metav1.ParameterCodec).
		MaxRetries(0) // the watcher retries, and must see each failure
}
