apiVersion: v1
kind: Namespace
metadata:
  name: grantway-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: grantway-operator
  namespace: grantway-system
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: grantway-operator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: grantway-operator
    spec:
      serviceAccountName: grantway-operator
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: operator
          image: grantway
          command: [/grantway-operator]
          args:
            - --namespace=$(POD_NAMESPACE)
            - --image=$(GATEWAY_IMAGE)
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - name: GATEWAY_IMAGE
              value: grantway
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 20
            timeoutSeconds: 3
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {memory: 512Mi}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
