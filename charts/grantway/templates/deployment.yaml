apiVersion: apps/v1
kind: Deployment
metadata:
  name: grantway-operator
  namespace: {{ .Release.Namespace }}
  labels: {{- include "grantway.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.operator.replicas }}
  selector:
    matchLabels:
      app.kubernetes.io/name: grantway-operator
  template:
    metadata:
      labels: {{- include "grantway.labels" . | nindent 8 }}
      {{- with .Values.operator.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: grantway-operator
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- range $field, $value := pick .Values.operator "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- if $value }}
      {{ $field }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: operator
          image: {{ include "grantway.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [/grantway-operator]
          args:
            - --namespace={{ .Release.Namespace }}
            - --image={{ include "grantway.image" . }}
            - --image-pull-policy={{ .Values.image.pullPolicy }}
            - --image-pull-secrets={{ join "," .Values.image.pullSecrets }}
            - --domain={{ .Values.domain }}
            - --scheme={{ .Values.scheme }}
            - "--trusted-proxies={{ join "," .Values.trustedProxies }}"
            - --tenant-defaults
            - {{ include "grantway.jsonArg" .Values.tenantDefaults }}
            - --clients
            - {{ include "grantway.jsonArg" .Values.networkPolicy.clients }}
            - --scrapers
            - {{ include "grantway.jsonArg" .Values.networkPolicy.scrapers }}
            - --tracing-env
            - {{ include "grantway.jsonArg" (include "grantway.tracingEnv" .Values.tracing | fromJson) }}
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
          resources: {{- toYaml .Values.operator.resources | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
