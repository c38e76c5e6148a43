# A cluster admin applies this. The operator makes the namespace acme and its gateway.
apiVersion: grantway.dev/v1alpha1
kind: Tenant
metadata:
  name: acme
spec:
  url: https://acme.mcp.example.com
