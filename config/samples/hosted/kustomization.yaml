# A stdio server that Grantway runs. In a cluster:
#   kubectl apply -n acme -k config/samples/hosted
# Or, where npx is installed:
#   grantway serve -f config/samples/hosted
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- everything.yaml
