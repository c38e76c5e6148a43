apiVersion: grantway.dev/v1alpha1
kind: RateLimitPolicy
metadata:
  name: new-links
spec:
  permissions: [links_write]
  per: Grant
  limits:
  - {count: 30, window: 1m}
  - {count: 1000, window: 24h}
