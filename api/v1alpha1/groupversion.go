// Package v1alpha1 holds Grantway's resources. Their validation lives in their
// schema, so a cluster and a standalone gateway refuse the same manifests.
//
// +kubebuilder:object:generate=true
// +groupName=grantway.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of every kind in this package.
var GroupVersion = schema.GroupVersion{Group: "grantway.dev", Version: "v1alpha1"}

// The kinds' names.
const (
	KindTenant          = "Tenant"
	KindMcpServer       = "McpServer"
	KindAgent           = "Agent"
	KindToolGrant       = "ToolGrant"
	KindRateLimitPolicy = "RateLimitPolicy"
	KindModelProfile    = "ModelProfile"
)

// AddToScheme registers the kinds with a scheme.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion,
		&Tenant{}, &TenantList{},
		&McpServer{}, &McpServerList{},
		&Agent{}, &AgentList{},
		&ToolGrant{}, &ToolGrantList{},
		&RateLimitPolicy{}, &RateLimitPolicyList{},
		&ModelProfile{}, &ModelProfileList{},
	)
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}
