{{- $labels := include "grantway.labels" . | fromYaml }}
{{- with .Values.monitoring.serviceMonitor }}
{{- if .enabled }}
{{- if not $.Values.networkPolicy.scrapers }}
{{- fail "monitoring.serviceMonitor needs networkPolicy.scrapers to name Prometheus's pods, which the gateways' NetworkPolicies would otherwise keep out" }}
{{- end }}
apiVersion: v1
kind: Service
metadata:
  name: grantway-operator
  namespace: {{ $.Release.Namespace }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: grantway-operator
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: grantway-operator
  namespace: {{ $.Release.Namespace }}
  labels: {{- merge (dict) .labels $labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: grantway-operator
  endpoints:
    - {port: metrics, interval: {{ quote .interval }}}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: grantway-gateway
  namespace: {{ $.Release.Namespace }}
  labels: {{- merge (dict) .labels $labels | toYaml | nindent 4 }}
spec:
  namespaceSelector: {any: true}
  selector:
    matchLabels:
      app.kubernetes.io/name: grantway-gateway
      app.kubernetes.io/managed-by: grantway-operator
  endpoints:
    # The pod's port, which the Service leaves out so that no route can lead to it.
    - targetPort: ops
      interval: {{ quote .interval }}
      relabelings:
        - {action: replace, sourceLabels: [__meta_kubernetes_service_label_grantway_dev_tenant], targetLabel: tenant}
{{- end }}
{{- end }}
{{- with .Values.monitoring.alerts }}
{{- if .enabled }}
{{- $rules := $.Files.Get "monitoring/alerts.yaml" | fromYaml }}
{{- $without := .without }}
{{- $names := list }}
{{- range $group := $rules.groups }}
{{- $kept := list }}
{{- range .rules }}
{{- $names = append $names .alert }}
{{- if not (has .alert $without) }}{{ $kept = append $kept . }}{{ end }}
{{- end }}
{{- $_ := set $group "rules" $kept }}
{{- end }}
{{- range $without }}
{{- if not (has . $names) }}{{ fail (printf "monitoring.alerts.without: %q is not one of %s" . (join ", " $names)) }}{{ end }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: grantway
  namespace: {{ $.Release.Namespace }}
  labels: {{- merge (dict) .labels $labels | toYaml | nindent 4 }}
spec: {{- toYaml $rules | nindent 2 }}
{{- end }}
{{- end }}
{{- with .Values.monitoring.dashboard }}
{{- if .enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: grantway-grafana-dashboard
  namespace: {{ .namespace | default $.Release.Namespace }}
  labels: {{- merge (dict) .labels $labels | toYaml | nindent 4 }}
data:
  grantway.json: {{ $.Files.Get "monitoring/dashboard.json" | quote }}
{{- end }}
{{- end }}
