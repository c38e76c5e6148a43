apiVersion: v1
kind: ServiceAccount
metadata:
  name: grantway-operator
  namespace: grantway-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: grantway-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: grantway-operator}
subjects:
  - {kind: ServiceAccount, name: grantway-operator, namespace: grantway-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: grantway-operator
  namespace: grantway-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: grantway-operator}
subjects:
  - {kind: ServiceAccount, name: grantway-operator, namespace: grantway-system}
