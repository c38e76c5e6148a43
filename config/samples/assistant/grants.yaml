apiVersion: grantway.dev/v1alpha1
kind: ToolGrant
metadata:
  name: staff
spec:
  subjects: [{kind: Group, name: staff}]
  permissions: ["handbook:*", "skills:*", "memory:*"]
---
# Many people share a guest account, so it has no memory.
apiVersion: grantway.dev/v1alpha1
kind: ToolGrant
metadata:
  name: guests
spec:
  subjects: [{kind: Group, name: guests}]
  permissions: ["handbook:*"]
