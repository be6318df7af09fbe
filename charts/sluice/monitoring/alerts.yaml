# A Prometheus rule file. The chart's PrometheusRule holds the same groups.
groups:
- name: sluice
  rules:
  # Only the leader reports the gauges.
  - alert: SluiceNoLeader
    expr: absent(sluice_pipeline_objects)
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: No Sluice controller is leading, or it is not scraped.
      description: "Nothing is promoted or rolled back. Run: kubectl -n sluice-system get pods,leases"
  - alert: SluiceShardNoLeader
    expr: max by (name) (leader_election_master_status{name=~"sluice-controller-.+"}) == 0
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: No replica holds the Lease {{ $labels.name }}.
      description: "The shard's environments stand still. Run: kubectl -n sluice-system get pods,leases"
  - alert: SluicePromotionStalled
    expr: sum by (reason) (sluice_promotion_stalled) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Promotions are stalled by {{ $labels.reason }}.
      description: "Someone has to change something. Run: kubectl get promotionsteps -A"
  - alert: SluicePipelineInvalid
    expr: sum(sluice_pipeline_objects{state="invalid"}) > 0
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: A Pipeline is invalid, and promotes nothing.
      description: "Run: kubectl get pipelines.sluice.dev -A"
  - alert: SluiceGateInvalid
    expr: sum(sluice_gate_closed{reason="InvalidGate"}) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: A release is held by a gate that cannot be evaluated.
      description: "Run: kubectl get policygateinstances -A"
  - alert: SluiceObjectStalled
    expr: sum by (kind) (sluice_object_stalled) > 0
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: An object of kind {{ $labels.kind }} is stalled.
      description: "Its Stalled condition says what to change. Run: kubectl get {{ $labels.kind }}.sluice.dev -A"
  - alert: SluiceGitFailing
    expr: >-
      sum(rate(sluice_git_fetches_total{result="error"}[10m])) / sum(rate(sluice_git_fetches_total[10m])) > 0.5
      or
      sum(rate(sluice_git_pushes_total{result=~"refused|unanswered"}[10m])) / sum(rate(sluice_git_pushes_total[10m])) > 0.5
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Most git fetches or pushes fail.
      description: "The promotions' messages give the cause. Run: kubectl get promotionsteps -A"
  - alert: SluiceReconcileErrors
    expr: sum by (controller) (rate(controller_runtime_reconcile_errors_total{namespace="sluice-system"}[10m])) > 0
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: The controller {{ $labels.controller }} keeps failing.
      description: "Run: kubectl -n sluice-system logs -l app.kubernetes.io/name=sluice"
  - alert: SluiceRolledBack
    expr: sum(increase(sluice_promotion_rollbacks_total[15m])) > 0
    labels: {severity: info}
    annotations:
      summary: A release was rolled back.
      description: "Run: sluice get pipelines -A"
