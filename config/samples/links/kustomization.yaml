# A link shortener that two owners share.
#   In a tenant's namespace:  kubectl apply -n acme -k config/samples/links
#   Without a cluster:        grantway serve -f config/samples/links
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- server.yaml
- agents.yaml
- grants.yaml
- limits.yaml
