package render

import (
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/controllers/owned"
	"github.com/grantway/grantway/runtime/bridge"
	"github.com/grantway/grantway/runtime/egress"
	"github.com/grantway/grantway/runtime/policy"
)

const (
	hostedApp     = "grantway-mcp"
	credentialKey = "credential"
	dnsPort       = 53
)

// Hosted is all that the objects of a hosted server are made from.
type Hosted struct {
	Tenant *v1alpha1.Tenant
	Server *v1alpha1.McpServer
	Source *policy.Source
	// Secrets holds, by name, the data of those that the server names.
	Secrets    map[string]map[string][]byte
	AdminToken string
}

// Name is that of each of its objects.
func (h *Hosted) Name() string { return policy.HostedName(h.Server.Name) }

// PodSelector picks its pods.
func (h *Hosted) PodSelector() map[string]string {
	return map[string]string{nameLabel: hostedApp, owned.ServerLabel: h.Name()}
}

func (h *Hosted) labels() map[string]string {
	all := h.PodSelector()
	all[owned.ManagedByLabel] = owned.Manager
	return all
}

func (h *Hosted) meta() metav1.ObjectMeta {
	owner := metav1.NewControllerRef(h.Server, v1alpha1.GroupVersion.WithKind(v1alpha1.KindMcpServer))
	return metav1.ObjectMeta{Name: h.Name(), Namespace: h.Server.Namespace, Labels: h.labels(), OwnerReferences: []metav1.OwnerReference{*owner}}
}

// Secret tells the bridge whom to admit. The gateway derives the same credential for itself.
func (h *Hosted) Secret() *corev1.Secret {
	return &corev1.Secret{ObjectMeta: h.meta(), Data: map[string][]byte{credentialKey: []byte(bridge.Credential(h.AdminToken, h.Server.Name))}}
}

// Service leads to the bridge.
func (h *Hosted) Service() *corev1.Service {
	return &corev1.Service{ObjectMeta: h.meta(), Spec: serviceSpec(h.PodSelector(), intstr.FromInt32(bridge.Port))}
}

// NetworkPolicy lets only the gateway in, and only to the bridge. It lets the pod out
// to where the gateway may go, or a hosted server could front another tenant's.
func (h *Hosted) NetworkPolicy() *networkingv1.NetworkPolicy {
	gateway := networkingv1.NetworkPolicyPeer{PodSelector: &metav1.LabelSelector{MatchLabels: PodSelector(h.Tenant)}}
	dns := append(tcpPort(dnsPort), networkingv1.NetworkPolicyPort{Protocol: new(corev1.ProtocolUDP), Port: new(intstr.FromInt32(dnsPort))})
	return &networkingv1.NetworkPolicy{
		ObjectMeta: h.meta(),
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: metav1.LabelSelector{MatchLabels: h.PodSelector()},
			PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress},
			Ingress:     []networkingv1.NetworkPolicyIngressRule{{Ports: tcpPort(bridge.Port), From: []networkingv1.NetworkPolicyPeer{gateway}}},
			Egress:      []networkingv1.NetworkPolicyEgressRule{{Ports: dns}, {To: destinations(h.Tenant)}},
		},
	}
}

// destinations are the namespace's pods, public addresses, and the addresses in egress.allow.
// A NetworkPolicy has no way to name a host.
func destinations(tenant *v1alpha1.Tenant) []networkingv1.NetworkPolicyPeer {
	peers := []networkingv1.NetworkPolicyPeer{{PodSelector: &metav1.LabelSelector{}}}
	for _, everywhere := range []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0"), netip.MustParsePrefix("2000::/3")} {
		public := &networkingv1.IPBlock{CIDR: everywhere.String()}
		for _, closed := range egress.ClosedRanges() {
			if everywhere.Contains(closed.Addr()) {
				public.Except = append(public.Except, closed.String())
			}
		}
		peers = append(peers, networkingv1.NetworkPolicyPeer{IPBlock: public})
	}
	for _, entry := range tenant.Spec.Egress.Allow {
		if allowed, ok := egress.ParseRange(entry); ok {
			peers = append(peers, networkingv1.NetworkPolicyPeer{IPBlock: &networkingv1.IPBlock{CIDR: allowed.Masked().String()}})
		}
	}
	return peers
}
