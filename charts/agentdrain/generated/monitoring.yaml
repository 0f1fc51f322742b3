# Generated from config/ by make generate. Do not edit.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  labels:
    app.kubernetes.io/part-of: agentdrain
  name: agentdrain
  namespace: agentdrain-system
spec:
  groups:
  - name: agentdrain
    rules:
    - alert: AgentdrainLedgerDown
      annotations:
        description: Run `kubectl -n agentdrain-system logs deploy/agentdrain-ledger`,
          and check its volume or database.
        summary: No ledger is active, so checkpoints wait and no run starts.
      expr: absent(agentdrain_ledger_active == 1)
      for: 2m
      labels:
        severity: critical
    - alert: AgentdrainControllerDown
      annotations:
        description: Run `kubectl -n agentdrain-system describe deploy/agentdrain-controller`,
          and read its logs.
        summary: No controller is up, so no pod is replaced and no rollout moves.
      expr: absent(up{job="agentdrain-controller"} == 1)
      for: 5m
      labels:
        severity: critical
    - alert: AgentdrainWorkloadUnavailable
      annotations:
        description: Run `kubectl agentdrain status {{ $labels.workload }} -n {{ $labels.namespace
          }}`, and describe the pods that are not ready.
        summary: '{{ $labels.namespace }}/{{ $labels.workload }} has too few available
          pods.'
      expr: max by (namespace, workload, reason) (agentdrain_workload_condition{type="Available",
        status="False"}) == 1
      for: 10m
      labels:
        severity: critical
    - alert: AgentdrainRolloutStalled
      annotations:
        description: Run `kubectl agentdrain status {{ $labels.workload }} -n {{ $labels.namespace
          }}` to see what blocks it, then fix the spec or undo the rollout.
        summary: The rollout of {{ $labels.namespace }}/{{ $labels.workload }} is
          stalled ({{ $labels.reason }}).
      expr: max by (namespace, workload, reason) (agentdrain_workload_condition{type="Stalled",
        status="True"}) == 1
      for: 1m
      labels:
        severity: warning
    - alert: AgentdrainDrainOverdue
      annotations:
        description: Run `kubectl agentdrain status {{ $labels.workload }} -n {{ $labels.namespace
          }}` to see its runs, then wait, cancel them or force the drain.
        summary: A pod of {{ $labels.namespace }}/{{ $labels.workload }} has drained
          for longer than its profile allows.
      expr: max by (namespace, workload, reason) (agentdrain_workload_condition{type="Drained",
        status="False", reason="DrainOverdue"}) == 1
      for: 5m
      labels:
        severity: warning
    - alert: AgentdrainBudgetDoesNotFit
      annotations:
        description: Run `kubectl agentdrain status {{ $labels.workload }} -n {{ $labels.namespace
          }}` for the arithmetic, then shorten the steps or allow more grace.
        summary: An eviction could cut short the runs of {{ $labels.namespace }}/{{
          $labels.workload }} ({{ $labels.reason }}).
      expr: max by (namespace, workload, reason) (agentdrain_workload_condition{type="BudgetFits",
        status="False"}) == 1
      for: 15m
      labels:
        severity: warning
    - alert: AgentdrainProfileExceeded
      annotations:
        description: Run `kubectl agentdrain status {{ $labels.workload }} -n {{ $labels.namespace
          }}`, and raise spec.profile to cover status.observed.
        summary: The runs of {{ $labels.namespace }}/{{ $labels.workload }} take longer
          than its profile says.
      expr: max by (namespace, workload, reason) (agentdrain_workload_condition{type="ProfileAccurate",
        status="False"}) == 1
      for: 1h
      labels:
        severity: info
    - alert: AgentdrainRunsHeld
      annotations:
        description: Run `kubectl agentdrain runs {{ $labels.workload }} -n {{ $labels.namespace
          }} --state Held`, then resolve, retry or cancel each.
        summary: '{{ $labels.namespace }}/{{ $labels.workload }} has Held runs ({{
          $value }}), which wait for an operator.'
      expr: max by (namespace, workload) (agentdrain_runs{state="Held"}) > 0
      for: 5m
      labels:
        severity: warning
    - alert: AgentdrainRunsWaiting
      annotations:
        description: Run `kubectl agentdrain status {{ $labels.workload }} -n {{ $labels.namespace
          }}`, then add replicas, or a pod that has the handler and the checkpoint
          version.
        summary: A run of {{ $labels.namespace }}/{{ $labels.workload }} has long
          been waiting for a pod.
      expr: max by (namespace, workload) (agentdrain_oldest_pending_run_age_seconds)
        > 300
      for: 5m
      labels:
        severity: warning
    - alert: AgentdrainCheckpointsSlow
      annotations:
        description: Check the latency of the ledger's volume or database, and the
          size of the checkpoints.
        summary: The ledger takes over a second to commit checkpoints of {{ $labels.namespace
          }}/{{ $labels.workload }}.
      expr: histogram_quantile(0.99, sum by (namespace, workload, le) (rate(agentdrain_checkpoint_duration_seconds_bucket[5m])))
        > 1
      for: 10m
      labels:
        severity: warning
    - alert: AgentdrainRunsKilled
      annotations:
        description: Run `kubectl agentdrain drains {{ $labels.workload }} -n {{ $labels.namespace
          }}`, then checkpoint more often or raise the profile.
        summary: A drain of {{ $labels.namespace }}/{{ $labels.workload }} cut runs
          off in the middle of a step.
      expr: sum by (namespace, workload) (increase(agentdrain_forced_kills_total[15m]))
        > 0
      labels:
        severity: warning
    - alert: AgentdrainAgentCrashing
      annotations:
        description: Run `kubectl -n {{ $labels.namespace }} get pods -l agentdrain.dev/workload={{
          $labels.workload }}`, and read `logs --previous` of those that restarted.
        summary: Agents of {{ $labels.namespace }}/{{ $labels.workload }} keep dying
          with runs in hand.
      expr: sum by (namespace, workload) (increase(agentdrain_run_crashes_total[15m]))
        > 0
      for: 20m
      labels:
        severity: warning
    - alert: AgentdrainUnknownEffects
      annotations:
        description: Run `kubectl agentdrain runs {{ $labels.workload }} -n {{ $labels.namespace
          }} --state Held`, and resolve any that could not recover alone.
        summary: A run of {{ $labels.namespace }}/{{ $labels.workload }} was interrupted
          during a side effect.
      expr: sum by (namespace, workload) (increase(agentdrain_unknown_effects_total[15m]))
        > 0
      labels:
        severity: info
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  labels:
    app.kubernetes.io/part-of: agentdrain
  name: agentdrain
  namespace: agentdrain-system
spec:
  endpoints:
  - honorLabels: true
    interval: 15s
    port: metrics
  jobLabel: app.kubernetes.io/name
  selector:
    matchExpressions:
    - key: app.kubernetes.io/name
      operator: In
      values:
      - agentdrain-controller
      - agentdrain-ledger
