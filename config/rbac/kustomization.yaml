apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - role.yaml # generated from controllers/rbac.go
  - service_account.yaml
  - tenant_roles.yaml
