# Each policy is one counter across MCP and REST, and by default one for each caller.
apiVersion: grantway.dev/v1alpha1
kind: RateLimitPolicy
metadata:
  name: challenges
spec:
  permissions: [contrib_challenge]
  limits:
  - {count: 1, window: 10m}
  - {count: 5, window: 24h}
---
apiVersion: grantway.dev/v1alpha1
kind: RateLimitPolicy
metadata:
  name: submissions
spec:
  permissions: [contrib_submit]
  limits: [{count: 3, window: 10m}]
---
apiVersion: grantway.dev/v1alpha1
kind: RateLimitPolicy
metadata:
  name: review-requests
spec:
  permissions: [contrib_review_next]
  limits: [{count: 1, window: 5m}]
---
apiVersion: grantway.dev/v1alpha1
kind: RateLimitPolicy
metadata:
  name: reviews
spec:
  permissions: [contrib_review]
  limits: [{count: 6, window: 10m}]
---
apiVersion: grantway.dev/v1alpha1
kind: RateLimitPolicy
metadata:
  name: new-links
spec:
  permissions: [links_write]
  per: Grant
  limits: [{count: 30, window: 1m}]
---
# Anyone can get a token here, so a token must not lift the limit that anonymous callers have.
apiVersion: grantway.dev/v1alpha1
kind: RateLimitPolicy
metadata:
  name: volunteers
spec:
  operations: [Call, List]
  subjects: [{kind: Group, name: volunteers}]
  limits: [{count: 120, window: 1m}]
