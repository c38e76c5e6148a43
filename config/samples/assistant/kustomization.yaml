# A company's assistant: a handbook to search, skills to follow, a memory for each account, and an agent loop.
#   With no set-up:  grantway demo --sample assistant
#   On a cluster:    kubectl apply -k config/samples/assistant
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: assistant
resources:
- namespace.yaml
- tenant.yaml
- model.yaml
- handbook.yaml
- skills.yaml
- memory.yaml
- agents.yaml
- grants.yaml
- limits.yaml
