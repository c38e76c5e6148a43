# MCP's own example server. Each caller gets a process of its own.
apiVersion: grantway.dev/v1alpha1
kind: McpServer
metadata:
  name: everything
spec:
  hosted:
    image: node:24-slim
    command: [npx, --yes, "@modelcontextprotocol/server-everything@2026.8.31"]
  sessions: {maxSessions: 4, idleTimeout: 10m}
  access: Token
  toolRules:
  - {match: get-env, access: Hidden}
---
# Make its token with: grantway token create explorer --scope 'everything:*' -n acme
apiVersion: grantway.dev/v1alpha1
kind: Agent
metadata:
  name: explorer
spec: {}
