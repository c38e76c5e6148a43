# Each customer is an Agent with a balance. These have no token yet. To make one (or with -f and this file in place of -n):
#   grantway token create planner --scope 'decisions:*' -n decisions
apiVersion: grantway.dev/v1alpha1
kind: Agent
metadata:
  name: planner
spec:
  credits: {limit: 5000, resets: Monthly}
---
apiVersion: grantway.dev/v1alpha1
kind: Agent
metadata:
  name: trial
spec:
  credits: {limit: 20} # raising it is a top-up
