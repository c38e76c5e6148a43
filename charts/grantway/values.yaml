# One image holds the operator and the gateway. Build it from the Dockerfile.
image:
  repository: "" # required
  tag: "" # default: the chart's appVersion
  pullPolicy: IfNotPresent
  # Names of pull Secrets, which must exist in the release's namespace and in each tenant's.
  pullSecrets: []

# A Tenant without a url is served at <scheme>://<name>.<domain>.
domain: ""
scheme: https

# A Tenant's spec, for each field that a Tenant leaves out. A change restarts every gateway.
tenantDefaults: {}
#  route:
#    ingress: {className: traefik}
#  storage: {size: 5Gi}

# The CIDRs of the ingress controller's pods. X-Forwarded-For counts only from these.
trustedProxies: []

# Who may reach a gateway, as lists of NetworkPolicy peers.
networkPolicy:
  # The public port. Empty means everyone.
  clients: []
  # The port of /metrics, beside the operator.
  scrapers: []
  #  - namespaceSelector:
  #      matchLabels: {kubernetes.io/metadata.name: monitoring}

# OpenTelemetry traces of every gateway's calls. A change restarts every gateway.
tracing:
  # An OTLP/HTTP receiver, such as http://collector.monitoring.svc:4318. Empty means no tracing.
  endpoint: ""
  # The share of requests that is recorded. No client can raise it.
  sampleRatio: 0.1
  # More OTEL_* variables. Whoever may read a tenant's pods can read them, so leave keys to the collector.
  env: {}

monitoring:
  # For the Prometheus Operator. It needs networkPolicy.scrapers.
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  # A PrometheusRule.
  alerts:
    enabled: false
    labels: {}
    # Names of alerts to leave out.
    without: []
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    namespace: "" # default: the release's
    labels: {grafana_dashboard: "1"}

crds:
  # False if the CRDs are applied some other way, from config/crd.
  install: true

operator:
  # One replica leads, and the others stand by.
  replicas: 1
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 512Mi}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
