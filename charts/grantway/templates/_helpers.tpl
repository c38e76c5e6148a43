{{/* Objects have fixed names, because a cluster runs one operator. */}}

{{- define "grantway.labels" -}}
app.kubernetes.io/name: grantway-operator
app.kubernetes.io/instance: {{ .Release.Name }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "grantway.image" -}}
{{ required "set image.repository to an image built from the Dockerfile" .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{/* JSON for a container's argument, in which the kubelet would expand $(NAME) and $$. */}}
{{- define "grantway.jsonArg" -}}
{{ toJson . | replace "$" "$$" | quote }}
{{- end }}

{{/* The gateways' OTEL_* variables, as JSON. */}}
{{- define "grantway.tracingEnv" -}}
{{- $env := deepCopy .env }}
{{- if .endpoint }}
{{- $env = merge $env (dict "OTEL_EXPORTER_OTLP_ENDPOINT" .endpoint "OTEL_TRACES_SAMPLER" "parentbased_traceidratio" "OTEL_TRACES_SAMPLER_ARG" (toString .sampleRatio)) }}
{{- end }}
{{- toJson $env }}
{{- end }}
