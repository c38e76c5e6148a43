# For marketing, atlas may do everything.
apiVersion: grantway.dev/v1alpha1
kind: ToolGrant
metadata:
  name: marketing-atlas
spec:
  owner: marketing
  subjects: [{kind: Agent, name: atlas}]
  permissions: [links_write, links_read, stats_read]
---
# For support, atlas may only follow links.
apiVersion: grantway.dev/v1alpha1
kind: ToolGrant
metadata:
  name: support-atlas
spec:
  owner: support
  subjects: [{kind: Agent, name: atlas}]
  permissions: [links_read]
---
# Support's own agent makes its links, and only to https addresses.
apiVersion: grantway.dev/v1alpha1
kind: ToolGrant
metadata:
  name: support-scout
spec:
  owner: support
  subjects: [{kind: Agent, name: scout}]
  permissions: [links_write, links_read, stats_read]
  condition: "!has(args.url) || args.url.startsWith('https://')"
