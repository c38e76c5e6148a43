# One counter for each account, across MCP, REST and the calls that its runs make.
apiVersion: grantway.dev/v1alpha1
kind: RateLimitPolicy
metadata:
  name: requests
spec:
  operations: [Call, List, Run]
  limits: [{count: 300, window: 1m}]
---
apiVersion: grantway.dev/v1alpha1
kind: RateLimitPolicy
metadata:
  name: runs
spec:
  operations: [Run]
  limits: [{count: 5, window: 1m}]
