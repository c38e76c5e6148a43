# The operator would make it, but not before kubectl needs it for the other files.
apiVersion: v1
kind: Namespace
metadata:
  name: swarm
