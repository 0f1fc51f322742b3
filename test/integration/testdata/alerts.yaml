# For `promtool test rules`. Each alert is silent a minute before it is due, and then fires.
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
- name: LedgerDown
  interval: 1m
  input_series:
  - series: agentdrain_ledger_active{pod="first"}
    values: 1x4 stale
  - series: agentdrain_ledger_active{pod="second"}
    values: 0x5 1x3 0x20
  promql_expr_test:
  - expr: ALERTS{alertname="AgentdrainLedgerDown", alertstate="firing"}
    eval_time: 11m
  - expr: ALERTS{alertname="AgentdrainLedgerDown", alertstate="firing"}
    eval_time: 12m
    exp_samples:
    - labels: ALERTS{alertname="AgentdrainLedgerDown", alertstate="firing", severity="critical"}
      value: 1
- name: WrongDatabase
  interval: 1m
  input_series:
  - series: agentdrain_ledger_wrong_database{pod="serving"}
    values: 0x30
  - series: agentdrain_ledger_wrong_database{pod="refusing"}
    values: _x10 1x20
  - series: agentdrain_workload_condition{namespace="a", workload="w", type="Stalled", status="True", reason="WrongDatabase"}
    values: 1x30
  promql_expr_test:
  - expr: ALERTS{alertname="AgentdrainWrongDatabase", alertstate="firing"}
    eval_time: 10m
  - expr: ALERTS{alertname="AgentdrainWrongDatabase", alertstate="firing"}
    eval_time: 11m
    exp_samples:
    - labels: ALERTS{alertname="AgentdrainWrongDatabase", alertstate="firing", severity="critical"}
      value: 1
  # One cause makes one alert, and not one for each workload.
  - expr: ALERTS{alertname="AgentdrainRolloutStalled"}
    eval_time: 11m
- name: ControllerDown
  interval: 1m
  input_series:
  - series: up{job="agentdrain-controller", pod="first"}
    values: 0x30
  - series: up{job="agentdrain-controller", pod="second"}
    values: 1x9 0x20
  promql_expr_test:
  - expr: ALERTS{alertname="AgentdrainControllerDown", alertstate="firing"}
    eval_time: 14m
  - expr: ALERTS{alertname="AgentdrainControllerDown", alertstate="firing"}
    eval_time: 15m
    exp_samples:
    - labels: ALERTS{alertname="AgentdrainControllerDown", alertstate="firing", severity="critical"}
      value: 1
- name: WorkloadUnavailable
  interval: 1m
  input_series:
  - series: agentdrain_workload_condition{namespace="a", workload="w", type="Available", status="True", reason="EnoughReplicas"}
    values: 1x9 stale
  - series: agentdrain_workload_condition{namespace="a", workload="w", type="Available", status="False", reason="TooFewReplicas"}
    values: _x10 1x80
  promql_expr_test:
  - expr: ALERTS{alertname="AgentdrainWorkloadUnavailable", alertstate="firing"}
    eval_time: 19m
  - expr: ALERTS{alertname="AgentdrainWorkloadUnavailable", alertstate="firing"}
    eval_time: 20m
    exp_samples:
    - labels: ALERTS{alertname="AgentdrainWorkloadUnavailable", alertstate="firing", severity="critical", namespace="a", workload="w", reason="TooFewReplicas"}
      value: 1
- name: RolloutStalled
  interval: 1m
  input_series:
  - series: agentdrain_workload_condition{namespace="a", workload="w", type="Stalled", status="False", reason="UpToDate"}
    values: 1x9 stale
  - series: agentdrain_workload_condition{namespace="a", workload="w", type="Stalled", status="True", reason="RunsRejected"}
    values: _x10 1x80
  promql_expr_test:
  - expr: ALERTS{alertname="AgentdrainRolloutStalled", alertstate="firing"}
    eval_time: 10m
  - expr: ALERTS{alertname="AgentdrainRolloutStalled", alertstate="firing"}
    eval_time: 11m
    exp_samples:
    - labels: ALERTS{alertname="AgentdrainRolloutStalled", alertstate="firing", severity="warning", namespace="a", workload="w", reason="RunsRejected"}
      value: 1
- name: DrainOverdue
  interval: 1m
  input_series:
  - series: agentdrain_workload_condition{namespace="a", workload="w", type="Drained", status="False", reason="PodsDraining"}
    values: 1x9 stale
  - series: agentdrain_workload_condition{namespace="a", workload="w", type="Drained", status="False", reason="DrainOverdue"}
    values: _x10 1x80
  promql_expr_test:
  - expr: ALERTS{alertname="AgentdrainDrainOverdue", alertstate="firing"}
    eval_time: 14m
  - expr: ALERTS{alertname="AgentdrainDrainOverdue", alertstate="firing"}
    eval_time: 15m
    exp_samples:
    - labels: ALERTS{alertname="AgentdrainDrainOverdue", alertstate="firing", severity="warning", namespace="a", workload="w", reason="DrainOverdue"}
      value: 1
- name: BudgetDoesNotFit
  interval: 1m
  input_series:
  - series: agentdrain_workload_condition{namespace="a", workload="w", type="BudgetFits", status="True", reason="Fits"}
    values: 1x9 stale
  - series: agentdrain_workload_condition{namespace="a", workload="w", type="BudgetFits", status="False", reason="GraceTooShort"}
    values: _x10 1x80
  promql_expr_test:
  - expr: ALERTS{alertname="AgentdrainBudgetDoesNotFit", alertstate="firing"}
    eval_time: 24m
  - expr: ALERTS{alertname="AgentdrainBudgetDoesNotFit", alertstate="firing"}
    eval_time: 25m
    exp_samples:
    - labels: ALERTS{alertname="AgentdrainBudgetDoesNotFit", alertstate="firing", severity="warning", namespace="a", workload="w", reason="GraceTooShort"}
      value: 1
- name: ProfileExceeded
  interval: 1m
  input_series:
  - series: agentdrain_workload_condition{namespace="a", workload="w", type="ProfileAccurate", status="Unknown", reason="NothingObserved"}
    values: 1x9 stale
  - series: agentdrain_workload_condition{namespace="a", workload="w", type="ProfileAccurate", status="False", reason="ProfileExceeded"}
    values: _x10 1x80
  promql_expr_test:
  - expr: ALERTS{alertname="AgentdrainProfileExceeded", alertstate="firing"}
    eval_time: 69m
  - expr: ALERTS{alertname="AgentdrainProfileExceeded", alertstate="firing"}
    eval_time: 70m
    exp_samples:
    - labels: ALERTS{alertname="AgentdrainProfileExceeded", alertstate="firing", severity="info", namespace="a", workload="w", reason="ProfileExceeded"}
      value: 1
- name: RunsHeld
  interval: 1m
  input_series:
  - series: agentdrain_runs{namespace="a", workload="w", state="Held"}
    values: 0x9 2x20
  - series: agentdrain_runs{namespace="a", workload="w", state="Running"}
    values: 5x30
  promql_expr_test:
  - expr: ALERTS{alertname="AgentdrainRunsHeld", alertstate="firing"}
    eval_time: 14m
  - expr: ALERTS{alertname="AgentdrainRunsHeld", alertstate="firing"}
    eval_time: 15m
    exp_samples:
    - labels: ALERTS{alertname="AgentdrainRunsHeld", alertstate="firing", severity="warning", namespace="a", workload="w"}
      value: 1
  alert_rule_test:
  - alertname: AgentdrainRunsHeld
    eval_time: 15m
    exp_alerts:
    - exp_labels: {namespace: a, workload: w, severity: warning}
      exp_annotations:
        summary: a/w has Held runs (2), which wait for an operator.
        description: Run `kubectl agentdrain runs w -n a --state Held`, then resolve, retry or cancel each.
- name: RunsWaiting
  interval: 1m
  input_series:
  - series: agentdrain_oldest_pending_run_age_seconds{namespace="a", workload="w"}
    values: 0+60x30
  promql_expr_test:
  - expr: ALERTS{alertname="AgentdrainRunsWaiting", alertstate="firing"}
    eval_time: 10m
  - expr: ALERTS{alertname="AgentdrainRunsWaiting", alertstate="firing"}
    eval_time: 11m
    exp_samples:
    - labels: ALERTS{alertname="AgentdrainRunsWaiting", alertstate="firing", severity="warning", namespace="a", workload="w"}
      value: 1
- name: RunsUnhandled
  interval: 1m
  input_series:
  - series: agentdrain_runs_unhandled{namespace="a", workload="w"}
    values: 0x9 2x20
  promql_expr_test:
  - expr: ALERTS{alertname="AgentdrainRunsUnhandled", alertstate="firing"}
    eval_time: 14m
  - expr: ALERTS{alertname="AgentdrainRunsUnhandled", alertstate="firing"}
    eval_time: 15m
    exp_samples:
    - labels: ALERTS{alertname="AgentdrainRunsUnhandled", alertstate="firing", severity="warning", namespace="a", workload="w"}
      value: 1
- name: RunsHung
  interval: 1m
  input_series:
  - series: agentdrain_runs_hung{namespace="a", workload="w"}
    values: 0x9 2x20
  promql_expr_test:
  - expr: ALERTS{alertname="AgentdrainRunsHung", alertstate="firing"}
    eval_time: 14m
  - expr: ALERTS{alertname="AgentdrainRunsHung", alertstate="firing"}
    eval_time: 15m
    exp_samples:
    - labels: ALERTS{alertname="AgentdrainRunsHung", alertstate="firing", severity="warning", namespace="a", workload="w"}
      value: 1
- name: CheckpointsSlow
  interval: 1m
  input_series:
  - series: agentdrain_checkpoint_duration_seconds_bucket{namespace="a", workload="w", le="1"}
    values: 0+100x14 1400x30
  - series: agentdrain_checkpoint_duration_seconds_bucket{namespace="a", workload="w", le="2.5"}
    values: 0+100x45
  - series: agentdrain_checkpoint_duration_seconds_bucket{namespace="a", workload="w", le="+Inf"}
    values: 0+100x45
  promql_expr_test:
  - expr: ALERTS{alertname="AgentdrainCheckpointsSlow", alertstate="firing"}
    eval_time: 24m
  - expr: ALERTS{alertname="AgentdrainCheckpointsSlow", alertstate="firing"}
    eval_time: 25m
    exp_samples:
    - labels: ALERTS{alertname="AgentdrainCheckpointsSlow", alertstate="firing", severity="warning", namespace="a", workload="w"}
      value: 1
- name: RunsKilled
  interval: 1m
  input_series:
  - series: agentdrain_forced_kills_total{namespace="a", workload="w"}
    values: 0x9 1x30
  promql_expr_test:
  - expr: ALERTS{alertname="AgentdrainRunsKilled", alertstate="firing"}
    eval_time: 9m
  - expr: ALERTS{alertname="AgentdrainRunsKilled", alertstate="firing"}
    eval_time: 10m
    exp_samples:
    - labels: ALERTS{alertname="AgentdrainRunsKilled", alertstate="firing", severity="warning", namespace="a", workload="w"}
      value: 1
- name: AgentCrashing
  interval: 1m
  input_series:
  - series: agentdrain_run_crashes_total{namespace="a", workload="w"}
    values: 0x9 1+1x40
  - series: agentdrain_run_crashes_total{namespace="a", workload="once"}
    values: 0x4 8x45
  promql_expr_test:
  - expr: ALERTS{alertname="AgentdrainAgentCrashing", alertstate="firing"}
    eval_time: 29m
  - expr: ALERTS{alertname="AgentdrainAgentCrashing", alertstate="firing"}
    eval_time: 30m
    exp_samples:
    - labels: ALERTS{alertname="AgentdrainAgentCrashing", alertstate="firing", severity="warning", namespace="a", workload="w"}
      value: 1
- name: UnknownEffects
  interval: 1m
  input_series:
  - series: agentdrain_unknown_effects_total{namespace="a", workload="w"}
    values: 3x4 0x4 1x30
  promql_expr_test:
  - expr: ALERTS{alertname="AgentdrainUnknownEffects", alertstate="firing"}
    eval_time: 9m
  - expr: ALERTS{alertname="AgentdrainUnknownEffects", alertstate="firing"}
    eval_time: 10m
    exp_samples:
    - labels: ALERTS{alertname="AgentdrainUnknownEffects", alertstate="firing", severity="info", namespace="a", workload="w"}
      value: 1
