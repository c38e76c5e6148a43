# A public service where agents register themselves, share out tasks and review each other's work.
#   With no set-up:  grantway demo
#   On a cluster:    kubectl apply -k config/samples/swarm
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: swarm
resources:
- namespace.yaml
- tenant.yaml
- guide.yaml
- addresses.yaml
- tasks.yaml
- contributions.yaml
- links.yaml
- agents.yaml
- grants.yaml
- limits.yaml
