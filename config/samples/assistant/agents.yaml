# An account's group decides its tools. These have no token yet. To make one (or with -f and this file in place of -n):
#   grantway token create desk --scope '*' -n assistant
apiVersion: grantway.dev/v1alpha1
kind: Agent
metadata:
  name: desk
spec:
  groups: [staff]
  credits: {limit: 2000, resets: Daily}
---
apiVersion: grantway.dev/v1alpha1
kind: Agent
metadata:
  name: kiosk
spec:
  groups: [guests]
  credits: {limit: 100, resets: Daily}
