package render

import (
	"maps"
	"net/url"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/grantway/grantway/api/v1alpha1"
)

// Host returns the host of the tenant's URL, or "" if it has none.
func Host(tenant *v1alpha1.Tenant) string {
	parsed, err := url.Parse(tenant.Spec.URL)
	if err != nil {
		return ""
	}
	return parsed.Hostname()
}

// WantsHTTPRoute reports whether the tenant is routed by the Gateway API and not by an Ingress.
func WantsHTTPRoute(tenant *v1alpha1.Tenant) bool {
	return tenant.Spec.Route != nil && tenant.Spec.Route.HTTPRoute != nil
}

// Service exposes the gateway's public port alone.
func Service(tenant *v1alpha1.Tenant) *corev1.Service {
	return &corev1.Service{ObjectMeta: namespacedMeta(tenant, GatewayName), Spec: serviceSpec(PodSelector(tenant), intstr.FromString("http"))}
}

func serviceSpec(selector map[string]string, target intstr.IntOrString) corev1.ServiceSpec {
	return corev1.ServiceSpec{
		Type:     corev1.ServiceTypeClusterIP,
		Selector: selector,
		Ports:    []corev1.ServicePort{{Name: "http", Port: servicePort, TargetPort: target, Protocol: corev1.ProtocolTCP}},
	}
}

// NetworkPolicy says who may reach the gateway. Where it may dial is the egress
// guard's job, which knows host names and follows edits at once.
func (s *Settings) NetworkPolicy(tenant *v1alpha1.Tenant) *networkingv1.NetworkPolicy {
	operator := networkingv1.NetworkPolicyPeer{
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: s.OperatorNamespace}},
		PodSelector:       &metav1.LabelSelector{MatchLabels: map[string]string{nameLabel: operatorName}},
	}
	return &networkingv1.NetworkPolicy{
		ObjectMeta: namespacedMeta(tenant, GatewayName),
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: metav1.LabelSelector{MatchLabels: PodSelector(tenant)},
			PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
			Ingress: []networkingv1.NetworkPolicyIngressRule{
				{Ports: tcpPort(publicPort), From: s.Clients},
				{Ports: tcpPort(OpsPort), From: append([]networkingv1.NetworkPolicyPeer{operator}, s.Scrapers...)},
			},
		},
	}
}

func tcpPort(port int32) []networkingv1.NetworkPolicyPort {
	return []networkingv1.NetworkPolicyPort{{Protocol: new(corev1.ProtocolTCP), Port: new(intstr.FromInt32(port))}}
}

// Ingress sends the tenant's host to its Service.
func Ingress(tenant *v1alpha1.Tenant) *networkingv1.Ingress {
	host := Host(tenant)
	path := networkingv1.HTTPIngressPath{
		Path:     "/",
		PathType: new(networkingv1.PathTypePrefix),
		Backend: networkingv1.IngressBackend{Service: &networkingv1.IngressServiceBackend{
			Name: GatewayName,
			Port: networkingv1.ServiceBackendPort{Number: servicePort},
		}},
	}
	ingress := &networkingv1.Ingress{
		ObjectMeta: namespacedMeta(tenant, GatewayName),
		Spec: networkingv1.IngressSpec{Rules: []networkingv1.IngressRule{{
			Host:             host,
			IngressRuleValue: networkingv1.IngressRuleValue{HTTP: &networkingv1.HTTPIngressRuleValue{Paths: []networkingv1.HTTPIngressPath{path}}},
		}}},
	}
	if route := tenant.Spec.Route; route != nil && route.Ingress != nil {
		ingress.Annotations = maps.Clone(route.Ingress.Annotations)
		ingress.Spec.IngressClassName = unlessZero(route.Ingress.ClassName)
		if secret := route.Ingress.TLSSecretName; secret != "" {
			ingress.Spec.TLS = []networkingv1.IngressTLS{{Hosts: []string{host}, SecretName: secret}}
		}
	}
	return ingress
}

// HTTPRoute sends the tenant's host to its Service. WantsHTTPRoute must hold.
func HTTPRoute(tenant *v1alpha1.Tenant) *gatewayv1.HTTPRoute {
	backend := gatewayv1.BackendObjectReference{Name: GatewayName, Port: new(gatewayv1.PortNumber(servicePort))}
	route := &gatewayv1.HTTPRoute{
		ObjectMeta: namespacedMeta(tenant, GatewayName),
		Spec: gatewayv1.HTTPRouteSpec{
			Hostnames: []gatewayv1.Hostname{gatewayv1.Hostname(Host(tenant))},
			Rules: []gatewayv1.HTTPRouteRule{{
				BackendRefs: []gatewayv1.HTTPBackendRef{{BackendRef: gatewayv1.BackendRef{BackendObjectReference: backend}}},
				// A tool's timeout is the one deadline for its call; a proxy's default must not cut it short.
				Timeouts: &gatewayv1.HTTPRouteTimeouts{Request: new(gatewayv1.Duration("0s"))},
			}},
		},
	}
	for _, parent := range tenant.Spec.Route.HTTPRoute.ParentRefs {
		route.Spec.ParentRefs = append(route.Spec.ParentRefs, gatewayv1.ParentReference{
			Group:       (*gatewayv1.Group)(parent.Group),
			Kind:        unlessZero(gatewayv1.Kind(parent.Kind)),
			Namespace:   unlessZero(gatewayv1.Namespace(parent.Namespace)),
			Name:        gatewayv1.ObjectName(parent.Name),
			SectionName: unlessZero(gatewayv1.SectionName(parent.SectionName)),
			Port:        unlessZero(parent.Port),
		})
	}
	return route
}

func unlessZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
