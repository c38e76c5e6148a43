# Prometheus rules. They need the labels job and tenant, as the chart's ServiceMonitors set them.
groups:
  - name: grantway-gateway
    rules:
      - alert: GrantwayGatewayDown
        expr: max by (tenant) (up{job="grantway-gateway"}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No gateway of the tenant {{ $labels.tenant }} answers.
          description: "See: kubectl describe tenants.grantway.dev {{ $labels.tenant }}. If it is Ready, check that the chart's networkPolicy.scrapers admits Prometheus."
      - alert: GrantwayPolicyStale
        expr: max by (tenant) (grantway_policy_stale_seconds) > 60
        labels: {severity: critical}
        annotations:
          summary: A gateway of {{ $labels.tenant }} has not heard of changes for {{ $value | humanizeDuration }}.
          description: It can't reach the API server or its store, so revocations are not in force. Past the Tenant's maxStaleness it refuses every call.
      - alert: GrantwayStoreDown
        expr: >-
          min by (tenant) (grantway_store_up) == 0
          or sum by (tenant) (rate(grantway_calls_total{outcome="store_unavailable"}[2m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A gateway of {{ $labels.tenant }} can't use its store.
          description: Calls that need credits, a key, an approval or a rate limit are refused. Check PostgreSQL, or whether the volume is full.
      - alert: GrantwayAuditSpilled
        expr: sum by (tenant) (increase(grantway_audit_spilled_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Audit records of {{ $labels.tenant }} are missing from its store.
          description: They went to the gateway's standard output. Save the pod's log before it is rotated.
      - alert: GrantwayInternalErrors
        expr: sum by (tenant) (rate(grantway_calls_total{outcome="internal"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Calls to {{ $labels.tenant }} fail inside the gateway.
          description: Its log has the cause, under "A request failed".
      - alert: GrantwayFaultyResources
        expr: max by (tenant, kind) (grantway_faulty_resources) > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} resources of the kind {{ $labels.kind }} in {{ $labels.tenant }} have faults."
          description: Each one's status names the field and the fix.
  - name: grantway-servers
    rules:
      - alert: GrantwayServerDown
        expr: max by (tenant, server) (grantway_server_up) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The server {{ $labels.server }} of {{ $labels.tenant }} can't be listed.
          description: The McpServer's status says why.
      - alert: GrantwayServerFailing
        # Against the calls that were admitted, so that a flood of refusals can't hide it.
        expr: >-
          sum by (tenant, server) (rate(grantway_calls_total{outcome=~"upstream_unavailable|upstream_timeout"}[5m]))
          > 0.05 * sum by (tenant, server) (rate(grantway_call_duration_seconds_count[5m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of calls to the server {{ $labels.server }} of {{ $labels.tenant }} get no answer.
          description: The gateway's log has the cause, under "A request failed". If it has none, look for a grant whose credentials are missing.
      - alert: GrantwayServerSaturated
        expr: max by (tenant, server) (grantway_calls_in_flight) > 800
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The server {{ $labels.server }} of {{ $labels.tenant }} has {{ $value }} calls in flight.
          description: At 1,024 on one replica, further calls are refused. The server is probably hung or too slow.
  - name: grantway-operator
    rules:
      - alert: GrantwayOperatorDown
        expr: absent(up{job="grantway-operator"} == 1)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Grantway's operator is not running.
          description: Gateways go on serving, and revocations still reach them. New tenants, hosted servers, newly labelled Secrets and statuses wait.
      - alert: GrantwayOperatorFailing
        expr: sum(rate(controller_runtime_reconcile_errors_total{job="grantway-operator"}[20m])) > 0
        for: 45m
        labels: {severity: warning}
        annotations:
          summary: Grantway's operator keeps failing to reconcile.
          description: Its log and the Tenants' conditions have the cause.
