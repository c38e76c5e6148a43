package controllers

// The operator's permissions, from which `make generate` writes config/rbac and the chart's roles.
// It holds all that it gives a gateway, so it needs neither `escalate` nor `bind`.

// Grantway's own kinds. Making one an owner takes `update` on its finalizers.
// +kubebuilder:rbac:groups=grantway.dev,resources=tenants;mcpservers;agents;toolgrants;ratelimitpolicies;modelprofiles,verbs=get;list;watch
// +kubebuilder:rbac:groups=grantway.dev,resources=tenants/status;mcpservers/status;agents/status;toolgrants/status;ratelimitpolicies/status;modelprofiles/status,verbs=update
// +kubebuilder:rbac:groups=grantway.dev,resources=tenants/finalizers;mcpservers/finalizers,verbs=update

// A gateway's objects, written under one name only.
// +kubebuilder:rbac:groups="",resources=serviceaccounts,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=serviceaccounts,resourceNames=grantway-gateway,verbs=create;patch;delete
// +kubebuilder:rbac:groups=networking.k8s.io,resources=ingresses,verbs=get;list;watch
// +kubebuilder:rbac:groups=networking.k8s.io,resources=ingresses,resourceNames=grantway-gateway,verbs=create;patch;delete
// +kubebuilder:rbac:groups=gateway.networking.k8s.io,resources=httproutes,verbs=get;list;watch
// +kubebuilder:rbac:groups=gateway.networking.k8s.io,resources=httproutes,resourceNames=grantway-gateway,verbs=create;patch;delete
// +kubebuilder:rbac:groups=policy,resources=poddisruptionbudgets,verbs=get;list;watch
// +kubebuilder:rbac:groups=policy,resources=poddisruptionbudgets,resourceNames=grantway-gateway,verbs=create;patch;delete
// +kubebuilder:rbac:groups=autoscaling,resources=horizontalpodautoscalers,verbs=get;list;watch
// +kubebuilder:rbac:groups=autoscaling,resources=horizontalpodautoscalers,resourceNames=grantway-gateway,verbs=create;patch;delete
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=roles;rolebindings,verbs=get;list;watch
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=roles;rolebindings,resourceNames=grantway-gateway,verbs=create;patch;delete

// Those whose names vary, or that are made by a plain create, which RBAC can't confine to a name.
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=clusterroles;clusterrolebindings,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=persistentvolumeclaims,verbs=get;list;watch;create;patch
// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get;list;watch;create

// The kinds that hosted servers have too, under names that follow their own.
// +kubebuilder:rbac:groups="",resources=secrets;services,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=apps,resources=deployments,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=networking.k8s.io,resources=networkpolicies,verbs=get;list;watch;create;patch;delete

// Held only to be given to gateways. The operator reads no ConfigMap.
// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;list;watch
// +kubebuilder:rbac:groups=authentication.k8s.io,resources=tokenreviews,verbs=create

// Finding the pod of a gateway or a hosted server.
// +kubebuilder:rbac:groups="",resources=pods,verbs=list;watch
// +kubebuilder:rbac:groups=apps,resources=replicasets,verbs=list;watch

// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// Leader election, in the operator's own namespace.
// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,verbs=get;create;update,namespace=grantway-system
// +kubebuilder:rbac:groups="",resources=events,verbs=create;patch,namespace=grantway-system
