# Without a url, it is served at decisions.<the chart's domain>.
apiVersion: grantway.dev/v1alpha1
kind: Tenant
metadata:
  name: decisions
spec:
  instructions: >-
    These tools give a model's advice, and act on nothing: what happens next is up to you.
    Each call costs credits and needs a new request_id. To retry one, send the same request_id, and you pay once.
  mcp:
    versions: ["2025-11-25"]
    aliases: [/api/mcp]
    maxBatchCalls: 0
    streaming: false
  builtinTools: []
