# Bind these with a RoleBinding in a tenant's namespace, never cluster-wide.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: grantway-tenant-admin
rules:
  - apiGroups: [grantway.dev]
    resources: [agents, mcpservers, modelprofiles, ratelimitpolicies, toolgrants]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  # To ask the gateway, `grantway` reads the admin token, finds the gateway's pod and forwards a port to it.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [grantway-admin]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [get, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: grantway-tenant-viewer
rules:
  - apiGroups: [grantway.dev]
    resources: [agents, mcpservers, modelprofiles, ratelimitpolicies, toolgrants]
    verbs: [get, list, watch]
