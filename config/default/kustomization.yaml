# Installs Grantway without Helm. Name your image below, then: kubectl apply --server-side -k config/default
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../crd
  - ../rbac
  - ../manager
images:
  - {name: grantway, newName: grantway, newTag: dev}
# Gateways run the operator's image.
replacements:
  - source:
      kind: Deployment
      fieldPath: spec.template.spec.containers.[name=operator].image
    targets:
      - select: {kind: Deployment}
        fieldPaths:
          - spec.template.spec.containers.[name=operator].env.[name=GATEWAY_IMAGE].value
