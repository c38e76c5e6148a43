apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - bases/grantway.dev_agents.yaml
  - bases/grantway.dev_mcpservers.yaml
  - bases/grantway.dev_modelprofiles.yaml
  - bases/grantway.dev_ratelimitpolicies.yaml
  - bases/grantway.dev_tenants.yaml
  - bases/grantway.dev_toolgrants.yaml
