# An MCP server that runs elsewhere. Put in its URL and key, then:
#   kubectl apply -n acme -k config/samples/remote
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- wiki.yaml
