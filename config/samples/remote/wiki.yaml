apiVersion: v1
kind: Secret
metadata:
  name: wiki-key
  labels:
    grantway.dev/allow: "true" # lets this namespace's resources name the Secret
stringData:
  key: replace-with-the-upstreams-key
---
# Its tools are listed as wiki_<name>, and need the permission wiki:<name>.
apiVersion: grantway.dev/v1alpha1
kind: McpServer
metadata:
  name: wiki
spec:
  remote:
    url: https://wiki.example.com/mcp
  headers:
  - name: Authorization
    prefix: "Bearer "
    secretKeyRef: {name: wiki-key, key: key}
  timeout: 30s
  toolRules:
  - {match: "delete_*", access: Hidden}
---
# Make its token with: grantway token create librarian --scope 'wiki:*' -n acme
apiVersion: grantway.dev/v1alpha1
kind: Agent
metadata:
  name: librarian
spec:
  groups: [readers]
---
apiVersion: grantway.dev/v1alpha1
kind: ToolGrant
metadata:
  name: wiki-readers
spec:
  owner: support
  subjects: [{kind: Group, name: readers}]
  permissions: ["wiki:search", "wiki:get_*"]
