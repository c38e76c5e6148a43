# Paid second opinions for other agents. Each tool asks a model, and none acts on anything.
#   With no set-up:  grantway demo --sample decisions
#   On a cluster:    kubectl apply -k config/samples/decisions
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: decisions
resources:
- namespace.yaml
- tenant.yaml
- model.yaml
- server.yaml
- agents.yaml
- limits.yaml
