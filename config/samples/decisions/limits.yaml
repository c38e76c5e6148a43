# Credits bound the calls. Lists are free, so they have a limit.
apiVersion: grantway.dev/v1alpha1
kind: RateLimitPolicy
metadata:
  name: lists
spec:
  operations: [List]
  limits: [{count: 120, window: 1m}]
