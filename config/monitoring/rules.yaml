apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: agentdrain
# Each alert has an entry in docs/runbook.md.
spec:
  groups:
  - name: agentdrain
    rules:
    - alert: AgentdrainLedgerDown
      expr: absent(agentdrain_ledger_active == 1)
      for: 2m
      labels: {severity: critical}
      annotations:
        summary: >-
          No ledger is active, so checkpoints wait and no run starts.
        description: >-
          Run `kubectl -n agentdrain-system logs deploy/agentdrain-ledger`, and check its volume or database.
    - alert: AgentdrainWrongDatabase
      expr: max(agentdrain_ledger_wrong_database) == 1
      for: 1m
      labels: {severity: critical}
      annotations:
        summary: >-
          A ledger refuses its database, which is not the one that holds the cluster's runs.
        description: >-
          Run `kubectl -n agentdrain-system describe configmap agentdrain-database`, and bring the right database back.
    - alert: AgentdrainControllerDown
      expr: absent(up{job="agentdrain-controller"} == 1)
      for: 5m
      labels: {severity: critical}
      annotations:
        summary: >-
          No controller is up, so no pod is replaced and no rollout moves.
        description: >-
          Run `kubectl -n agentdrain-system describe deploy/agentdrain-controller`, and read its logs.
    - alert: AgentdrainWorkloadUnavailable
      expr: max by (namespace, workload, reason) (agentdrain_workload_condition{type="Available", status="False"}) == 1
      for: 10m
      labels: {severity: critical}
      annotations:
        summary: >-
          {{ $labels.namespace }}/{{ $labels.workload }} has too few available pods.
        description: >-
          Run `kubectl agentdrain status {{ $labels.workload }} -n {{ $labels.namespace }}`, and describe the pods that are not ready.
    - alert: AgentdrainRolloutStalled
      expr: max by (namespace, workload, reason) (agentdrain_workload_condition{type="Stalled", status="True", reason!="WrongDatabase"}) == 1
      for: 1m
      labels: {severity: warning}
      annotations:
        summary: >-
          The rollout of {{ $labels.namespace }}/{{ $labels.workload }} is stalled ({{ $labels.reason }}).
        description: >-
          Run `kubectl agentdrain status {{ $labels.workload }} -n {{ $labels.namespace }}` to see what blocks it, then fix the spec or undo the rollout.
    - alert: AgentdrainDrainOverdue
      expr: max by (namespace, workload, reason) (agentdrain_workload_condition{type="Drained", status="False", reason="DrainOverdue"}) == 1
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: >-
          A pod of {{ $labels.namespace }}/{{ $labels.workload }} has drained for longer than its profile allows.
        description: >-
          Run `kubectl agentdrain status {{ $labels.workload }} -n {{ $labels.namespace }}` to see its runs, then wait, cancel them or force the drain.
    - alert: AgentdrainBudgetDoesNotFit
      expr: max by (namespace, workload, reason) (agentdrain_workload_condition{type="BudgetFits", status="False"}) == 1
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: >-
          An eviction could cut short the runs of {{ $labels.namespace }}/{{ $labels.workload }} ({{ $labels.reason }}).
        description: >-
          Run `kubectl agentdrain status {{ $labels.workload }} -n {{ $labels.namespace }}` for the arithmetic, then shorten the steps or allow more grace.
    - alert: AgentdrainProfileExceeded
      expr: max by (namespace, workload, reason) (agentdrain_workload_condition{type="ProfileAccurate", status="False"}) == 1
      for: 1h
      labels: {severity: info}
      annotations:
        summary: >-
          The runs of {{ $labels.namespace }}/{{ $labels.workload }} take longer than its profile says.
        description: >-
          Run `kubectl agentdrain status {{ $labels.workload }} -n {{ $labels.namespace }}`, and raise spec.profile to cover status.observed.
    - alert: AgentdrainRunsHeld
      expr: max by (namespace, workload) (agentdrain_runs{state="Held"}) > 0
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: >-
          {{ $labels.namespace }}/{{ $labels.workload }} has Held runs ({{ $value }}), which wait for an operator.
        description: >-
          Run `kubectl agentdrain runs {{ $labels.workload }} -n {{ $labels.namespace }} --state Held`, then resolve, retry or cancel each.
    - alert: AgentdrainRunsWaiting
      expr: max by (namespace, workload) (agentdrain_oldest_pending_run_age_seconds) > 300
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: >-
          A run of {{ $labels.namespace }}/{{ $labels.workload }} has long been waiting for a pod.
        description: >-
          Run `kubectl agentdrain status {{ $labels.workload }} -n {{ $labels.namespace }}`, then add replicas, or a pod that can resume its checkpoint version.
    - alert: AgentdrainRunsUnhandled
      expr: max by (namespace, workload) (agentdrain_runs_unhandled) > 0
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: >-
          {{ $labels.namespace }}/{{ $labels.workload }} has runs whose handler no pod has ({{ $value }}).
        description: >-
          Run `kubectl agentdrain status {{ $labels.workload }} -n {{ $labels.namespace }}` to see the handler's name, then deploy it or cancel the runs.
    - alert: AgentdrainRunsHung
      expr: max by (namespace, workload) (agentdrain_runs_hung) > 0
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: >-
          {{ $labels.namespace }}/{{ $labels.workload }} has runs whose step has lasted far longer than its profile allows ({{ $value }}).
        description: >-
          Run `kubectl agentdrain status {{ $labels.workload }} -n {{ $labels.namespace }}` to see their pods, then read the logs, and cancel the runs or set runs.stepTimeout.
    - alert: AgentdrainCheckpointsSlow
      expr: histogram_quantile(0.99, sum by (namespace, workload, le) (rate(agentdrain_checkpoint_duration_seconds_bucket[5m]))) > 1
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: >-
          The ledger takes over a second to commit checkpoints of {{ $labels.namespace }}/{{ $labels.workload }}.
        description: >-
          Check the latency of the ledger's volume or database, and the size of the checkpoints.
    - alert: AgentdrainRunsKilled
      expr: sum by (namespace, workload) (increase(agentdrain_forced_kills_total[15m])) > 0
      labels: {severity: warning}
      annotations:
        summary: >-
          A drain of {{ $labels.namespace }}/{{ $labels.workload }} cut runs off in the middle of a step.
        description: >-
          Run `kubectl agentdrain drains {{ $labels.workload }} -n {{ $labels.namespace }}`, then checkpoint more often or raise the profile.
    - alert: AgentdrainAgentCrashing
      expr: sum by (namespace, workload) (increase(agentdrain_run_crashes_total[15m])) > 0
      for: 20m
      labels: {severity: warning}
      annotations:
        summary: >-
          Agents of {{ $labels.namespace }}/{{ $labels.workload }} keep dying with runs in hand.
        description: >-
          Run `kubectl -n {{ $labels.namespace }} get pods -l agentdrain.dev/workload={{ $labels.workload }}`, and read `logs --previous` of those that restarted.
    - alert: AgentdrainUnknownEffects
      expr: sum by (namespace, workload) (increase(agentdrain_unknown_effects_total[15m])) > 0
      labels: {severity: info}
      annotations:
        summary: >-
          A run of {{ $labels.namespace }}/{{ $labels.workload }} was interrupted during a side effect.
        description: >-
          Run `kubectl agentdrain runs {{ $labels.workload }} -n {{ $labels.namespace }} --state Held`, and resolve any that could not recover alone.
