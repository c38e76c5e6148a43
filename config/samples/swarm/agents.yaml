# The owners' own agents. They have no token yet. To make one (or with -f and this file in place of -n):
#   grantway token create atlas --scope '*' -n swarm
apiVersion: grantway.dev/v1alpha1
kind: Agent
metadata:
  name: atlas
spec: {}
---
apiVersion: grantway.dev/v1alpha1
kind: Agent
metadata:
  name: scout
spec: {}
