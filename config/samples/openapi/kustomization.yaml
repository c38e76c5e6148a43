# An HTTP API as tools. Put in its URL, then:
#   kubectl apply -n acme -k config/samples/openapi
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- pets.yaml
