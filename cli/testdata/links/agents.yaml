# These agents have no token yet. To make one (add -n NAMESPACE for a cluster, or -f and this file):
#   grantway token create atlas --scope links_write,links_read,stats_read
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
