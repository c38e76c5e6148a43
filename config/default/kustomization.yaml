# Installs Grantway without Helm. Name your image below or in an overlay, then: kubectl apply --server-side -k config/default
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../crd
  - ../rbac
  - ../manager
images:
  - {name: grantway, newName: grantway, newTag: dev}
