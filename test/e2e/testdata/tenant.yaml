# What both tenants have: an upstream pod, its McpServer, and a grant to the agent atlas.
apiVersion: apps/v1
kind: Deployment
metadata: {name: upstream}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: upstream}
  template:
    metadata:
      labels: {app.kubernetes.io/name: upstream}
    spec:
      terminationGracePeriodSeconds: 1
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: upstream
          image: UPSTREAM_IMAGE
          imagePullPolicy: IfNotPresent
          env:
            - name: NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
          readinessProbe:
            tcpSocket: {port: 8080}
            periodSeconds: 1
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata: {name: upstream}
spec:
  selector: {app.kubernetes.io/name: upstream}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: grantway.dev/v1alpha1
kind: McpServer
metadata: {name: notes}
spec:
  remote: {url: "http://upstream.TENANT.svc/mcp"}
---
apiVersion: grantway.dev/v1alpha1
kind: ToolGrant
metadata: {name: basics}
spec:
  subjects: [{kind: Agent, name: atlas}]
  permissions: ["notes:echo", "notes:erase", "notes:limited", "notes:reach"]
