# Generated from config/ by make generate. Do not edit.
apiVersion: v1
data:
  agentdrain.json: |
    {
      "uid": "agentdrain",
      "title": "agentdrain",
      "tags": [
        "agentdrain"
      ],
      "schemaVersion": 39,
      "refresh": "30s",
      "time": {
        "from": "now-3h",
        "to": "now"
      },
      "graphTooltip": 1,
      "templating": {
        "list": [
          {
            "name": "datasource",
            "type": "datasource",
            "query": "prometheus"
          },
          {
            "name": "namespace",
            "type": "query",
            "datasource": {
              "type": "prometheus",
              "uid": "${datasource}"
            },
            "query": "label_values(agentdrain_runs, namespace)",
            "refresh": 2,
            "multi": true,
            "includeAll": true,
            "allValue": ".+",
            "sort": 1,
            "current": {
              "text": "All",
              "value": "$__all"
            }
          },
          {
            "name": "workload",
            "type": "query",
            "datasource": {
              "type": "prometheus",
              "uid": "${datasource}"
            },
            "query": "label_values(agentdrain_runs{namespace=~\"$namespace\"}, workload)",
            "refresh": 2,
            "multi": true,
            "includeAll": true,
            "allValue": ".+",
            "sort": 1,
            "current": {
              "text": "All",
              "value": "$__all"
            }
          }
        ]
      },
      "panels": [
        {
          "id": 1,
          "type": "stat",
          "title": "Active ledgers",
          "description": "Should be 1. At 0, checkpoints wait.",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 0,
            "y": 0,
            "w": 4,
            "h": 8
          },
          "fieldConfig": {
            "defaults": {
              "unit": "none",
              "min": 0,
              "thresholds": {
                "mode": "absolute",
                "steps": [
                  {
                    "color": "red",
                    "value": null
                  },
                  {
                    "color": "green",
                    "value": 1
                  }
                ]
              }
            },
            "overrides": []
          },
          "targets": [
            {
              "refId": "A",
              "expr": "sum(agentdrain_ledger_active)",
              "legendFormat": "active"
            }
          ]
        },
        {
          "id": 2,
          "type": "table",
          "title": "Conditions",
          "description": "As in the status of each workload.",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 4,
            "y": 0,
            "w": 20,
            "h": 8
          },
          "fieldConfig": {
            "defaults": {
              "unit": "none",
              "min": 0
            },
            "overrides": []
          },
          "targets": [
            {
              "refId": "A",
              "expr": "max by (namespace, workload, type, status, reason) (agentdrain_workload_condition{namespace=~\"$namespace\", workload=~\"$workload\"})",
              "format": "table",
              "instant": true
            }
          ],
          "transformations": [
            {
              "id": "organize",
              "options": {
                "excludeByName": {
                  "Time": true,
                  "Value": true
                }
              }
            }
          ]
        },
        {
          "id": 3,
          "type": "timeseries",
          "title": "Live runs",
          "description": "Held runs need an operator.",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 0,
            "y": 8,
            "w": 8,
            "h": 8
          },
          "fieldConfig": {
            "defaults": {
              "unit": "none",
              "min": 0
            },
            "overrides": []
          },
          "targets": [
            {
              "refId": "A",
              "expr": "sum by (state) (max by (namespace, workload, state) (agentdrain_runs{namespace=~\"$namespace\", workload=~\"$workload\", state=~\"Pending|Running|Parked|Held\"}))",
              "legendFormat": "{{state}}"
            }
          ]
        },
        {
          "id": 4,
          "type": "timeseries",
          "title": "Ended runs",
          "description": "Those still within their retention.",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 8,
            "y": 8,
            "w": 8,
            "h": 8
          },
          "fieldConfig": {
            "defaults": {
              "unit": "none",
              "min": 0
            },
            "overrides": []
          },
          "targets": [
            {
              "refId": "A",
              "expr": "sum by (state) (max by (namespace, workload, state) (agentdrain_runs{namespace=~\"$namespace\", workload=~\"$workload\", state=~\"Succeeded|Failed|Cancelled\"}))",
              "legendFormat": "{{state}}"
            }
          ]
        },
        {
          "id": 5,
          "type": "timeseries",
          "title": "Runs waiting for a pod",
          "description": "Pending runs that lack only a pod.",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 16,
            "y": 8,
            "w": 8,
            "h": 8
          },
          "fieldConfig": {
            "defaults": {
              "unit": "none",
              "min": 0
            },
            "overrides": []
          },
          "targets": [
            {
              "refId": "A",
              "expr": "max by (namespace, workload) (agentdrain_runs_waiting{namespace=~\"$namespace\", workload=~\"$workload\"})",
              "legendFormat": "{{namespace}}/{{workload}}"
            }
          ]
        },
        {
          "id": 18,
          "type": "timeseries",
          "title": "Runs with no handler",
          "description": "Pending runs whose handler no pod has.",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 0,
            "y": 16,
            "w": 8,
            "h": 8
          },
          "fieldConfig": {
            "defaults": {
              "unit": "none",
              "min": 0
            },
            "overrides": []
          },
          "targets": [
            {
              "refId": "A",
              "expr": "max by (namespace, workload) (agentdrain_runs_unhandled{namespace=~\"$namespace\", workload=~\"$workload\"})",
              "legendFormat": "{{namespace}}/{{workload}}"
            }
          ]
        },
        {
          "id": 19,
          "type": "timeseries",
          "title": "Hung runs",
          "description": "Running runs whose step has lasted far longer than the profile allows.",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 8,
            "y": 16,
            "w": 8,
            "h": 8
          },
          "fieldConfig": {
            "defaults": {
              "unit": "none",
              "min": 0
            },
            "overrides": []
          },
          "targets": [
            {
              "refId": "A",
              "expr": "max by (namespace, workload) (agentdrain_runs_hung{namespace=~\"$namespace\", workload=~\"$workload\"})",
              "legendFormat": "{{namespace}}/{{workload}}"
            }
          ]
        },
        {
          "id": 20,
          "type": "timeseries",
          "title": "Ledgers on the wrong database",
          "description": "They refuse a database that is not the cluster's.",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 16,
            "y": 16,
            "w": 8,
            "h": 8
          },
          "fieldConfig": {
            "defaults": {
              "unit": "none",
              "min": 0
            },
            "overrides": []
          },
          "targets": [
            {
              "refId": "A",
              "expr": "sum(agentdrain_ledger_wrong_database)",
              "legendFormat": "ledgers"
            }
          ]
        },
        {
          "id": 6,
          "type": "timeseries",
          "title": "Oldest Pending run",
          "description": "The longest wait for a pod.",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 0,
            "y": 24,
            "w": 8,
            "h": 8
          },
          "fieldConfig": {
            "defaults": {
              "unit": "s",
              "min": 0
            },
            "overrides": []
          },
          "targets": [
            {
              "refId": "A",
              "expr": "max by (namespace, workload) (agentdrain_oldest_pending_run_age_seconds{namespace=~\"$namespace\", workload=~\"$workload\"})",
              "legendFormat": "{{namespace}}/{{workload}}"
            }
          ]
        },
        {
          "id": 7,
          "type": "timeseries",
          "title": "Checkpoint age",
          "description": "The most work that a crash would repeat now. Compare it with profile.longestStep.",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 8,
            "y": 24,
            "w": 8,
            "h": 8
          },
          "fieldConfig": {
            "defaults": {
              "unit": "s",
              "min": 0
            },
            "overrides": []
          },
          "targets": [
            {
              "refId": "A",
              "expr": "max by (namespace, workload) (agentdrain_checkpoint_age_seconds{namespace=~\"$namespace\", workload=~\"$workload\"})",
              "legendFormat": "{{namespace}}/{{workload}}"
            }
          ]
        },
        {
          "id": 8,
          "type": "timeseries",
          "title": "Checkpoint latency",
          "description": "From receipt by the ledger to commit.",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 16,
            "y": 24,
            "w": 8,
            "h": 8
          },
          "fieldConfig": {
            "defaults": {
              "unit": "s",
              "min": 0
            },
            "overrides": []
          },
          "targets": [
            {
              "refId": "A",
              "expr": "histogram_quantile(0.5, sum by (le) (rate(agentdrain_checkpoint_duration_seconds_bucket{namespace=~\"$namespace\", workload=~\"$workload\"}[$__rate_interval])))",
              "legendFormat": "p50"
            },
            {
              "refId": "B",
              "expr": "histogram_quantile(0.99, sum by (le) (rate(agentdrain_checkpoint_duration_seconds_bucket{namespace=~\"$namespace\", workload=~\"$workload\"}[$__rate_interval])))",
              "legendFormat": "p99"
            }
          ]
        },
        {
          "id": 9,
          "type": "timeseries",
          "title": "Handoff latency",
          "description": "From the last checkpoint on one pod to the claim by the next.",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 0,
            "y": 32,
            "w": 8,
            "h": 8
          },
          "fieldConfig": {
            "defaults": {
              "unit": "s",
              "min": 0
            },
            "overrides": []
          },
          "targets": [
            {
              "refId": "A",
              "expr": "histogram_quantile(0.5, sum by (le) (rate(agentdrain_handoff_duration_seconds_bucket{namespace=~\"$namespace\", workload=~\"$workload\"}[$__rate_interval])))",
              "legendFormat": "p50"
            },
            {
              "refId": "B",
              "expr": "histogram_quantile(0.99, sum by (le) (rate(agentdrain_handoff_duration_seconds_bucket{namespace=~\"$namespace\", workload=~\"$workload\"}[$__rate_interval])))",
              "legendFormat": "p99"
            }
          ]
        },
        {
          "id": 10,
          "type": "timeseries",
          "title": "Handoffs",
          "description": "Runs that moved at a checkpoint.",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 8,
            "y": 32,
            "w": 8,
            "h": 8
          },
          "fieldConfig": {
            "defaults": {
              "unit": "none",
              "min": 0
            },
            "overrides": []
          },
          "targets": [
            {
              "refId": "A",
              "expr": "sum by (namespace, workload) (increase(agentdrain_handoff_duration_seconds_count{namespace=~\"$namespace\", workload=~\"$workload\"}[$__rate_interval]))",
              "legendFormat": "{{namespace}}/{{workload}}"
            }
          ]
        },
        {
          "id": 11,
          "type": "timeseries",
          "title": "Drain duration, p90",
          "description": "Emptying ends when the last run leaves, and closing when the pod may be deleted.",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 16,
            "y": 32,
            "w": 8,
            "h": 8
          },
          "fieldConfig": {
            "defaults": {
              "unit": "s",
              "min": 0
            },
            "overrides": []
          },
          "targets": [
            {
              "refId": "A",
              "expr": "histogram_quantile(0.9, sum by (phase, le) (rate(agentdrain_drain_duration_seconds_bucket{namespace=~\"$namespace\", workload=~\"$workload\"}[$__rate_interval])))",
              "legendFormat": "{{phase}}"
            }
          ]
        },
        {
          "id": 12,
          "type": "timeseries",
          "title": "Steps repeated",
          "description": "A planned drain repeats none.",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 0,
            "y": 40,
            "w": 8,
            "h": 8
          },
          "fieldConfig": {
            "defaults": {
              "unit": "none",
              "min": 0
            },
            "overrides": []
          },
          "targets": [
            {
              "refId": "A",
              "expr": "sum by (namespace, workload) (increase(agentdrain_steps_repeated_total{namespace=~\"$namespace\", workload=~\"$workload\"}[$__rate_interval]))",
              "legendFormat": "{{namespace}}/{{workload}}"
            }
          ]
        },
        {
          "id": 13,
          "type": "timeseries",
          "title": "Crashes",
          "description": "Runs whose agent died.",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 8,
            "y": 40,
            "w": 8,
            "h": 8
          },
          "fieldConfig": {
            "defaults": {
              "unit": "none",
              "min": 0
            },
            "overrides": []
          },
          "targets": [
            {
              "refId": "A",
              "expr": "sum by (namespace, workload) (increase(agentdrain_run_crashes_total{namespace=~\"$namespace\", workload=~\"$workload\"}[$__rate_interval]))",
              "legendFormat": "{{namespace}}/{{workload}}"
            }
          ]
        },
        {
          "id": 14,
          "type": "timeseries",
          "title": "Forced kills",
          "description": "Runs that a drain cut off in the middle of a step.",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 16,
            "y": 40,
            "w": 8,
            "h": 8
          },
          "fieldConfig": {
            "defaults": {
              "unit": "none",
              "min": 0
            },
            "overrides": []
          },
          "targets": [
            {
              "refId": "A",
              "expr": "sum by (namespace, workload) (increase(agentdrain_forced_kills_total{namespace=~\"$namespace\", workload=~\"$workload\"}[$__rate_interval]))",
              "legendFormat": "{{namespace}}/{{workload}}"
            }
          ]
        },
        {
          "id": 15,
          "type": "timeseries",
          "title": "Unknown effects",
          "description": "Side effects that may or may not have happened.",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 0,
            "y": 48,
            "w": 8,
            "h": 8
          },
          "fieldConfig": {
            "defaults": {
              "unit": "none",
              "min": 0
            },
            "overrides": []
          },
          "targets": [
            {
              "refId": "A",
              "expr": "sum by (namespace, workload) (increase(agentdrain_unknown_effects_total{namespace=~\"$namespace\", workload=~\"$workload\"}[$__rate_interval]))",
              "legendFormat": "{{namespace}}/{{workload}}"
            }
          ]
        },
        {
          "id": 16,
          "type": "timeseries",
          "title": "Fenced writes",
          "description": "Writes of former owners, which changed nothing.",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 8,
            "y": 48,
            "w": 8,
            "h": 8
          },
          "fieldConfig": {
            "defaults": {
              "unit": "none",
              "min": 0
            },
            "overrides": []
          },
          "targets": [
            {
              "refId": "A",
              "expr": "sum by (namespace, workload) (increase(agentdrain_fenced_writes_total{namespace=~\"$namespace\", workload=~\"$workload\"}[$__rate_interval]))",
              "legendFormat": "{{namespace}}/{{workload}}"
            }
          ]
        },
        {
          "id": 17,
          "type": "timeseries",
          "title": "Refusals",
          "description": "Starts that the caller must send again.",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 16,
            "y": 48,
            "w": 8,
            "h": 8
          },
          "fieldConfig": {
            "defaults": {
              "unit": "none",
              "min": 0
            },
            "overrides": []
          },
          "targets": [
            {
              "refId": "A",
              "expr": "sum by (namespace, workload) (increase(agentdrain_refusals_total{namespace=~\"$namespace\", workload=~\"$workload\"}[$__rate_interval]))",
              "legendFormat": "{{namespace}}/{{workload}}"
            }
          ]
        }
      ]
    }
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/part-of: agentdrain
    grafana_dashboard: "1"
  name: agentdrain-dashboard
  namespace: agentdrain-system
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/name: agentdrain-controller
    app.kubernetes.io/part-of: agentdrain
  name: agentdrain-controller
  namespace: agentdrain-system
spec:
  ports:
  - name: metrics
    port: 8080
    targetPort: metrics
  selector:
    app.kubernetes.io/name: agentdrain-controller
---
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
    - alert: AgentdrainWrongDatabase
      annotations:
        description: Run `kubectl -n agentdrain-system describe configmap agentdrain-database`,
          and bring the right database back.
        summary: A ledger refuses its database, which is not the one that holds the
          cluster's runs.
      expr: max(agentdrain_ledger_wrong_database) == 1
      for: 1m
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
        status="True", reason!="WrongDatabase"}) == 1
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
          }}`, then add replicas, or a pod that can resume its checkpoint version.
        summary: A run of {{ $labels.namespace }}/{{ $labels.workload }} has long
          been waiting for a pod.
      expr: max by (namespace, workload) (agentdrain_oldest_pending_run_age_seconds)
        > 300
      for: 5m
      labels:
        severity: warning
    - alert: AgentdrainRunsUnhandled
      annotations:
        description: Run `kubectl agentdrain status {{ $labels.workload }} -n {{ $labels.namespace
          }}` to see the handler's name, then deploy it or cancel the runs.
        summary: '{{ $labels.namespace }}/{{ $labels.workload }} has runs whose handler
          no pod has ({{ $value }}).'
      expr: max by (namespace, workload) (agentdrain_runs_unhandled) > 0
      for: 5m
      labels:
        severity: warning
    - alert: AgentdrainRunsHung
      annotations:
        description: Run `kubectl agentdrain status {{ $labels.workload }} -n {{ $labels.namespace
          }}` to see their pods, then read the logs, and cancel the runs or set runs.stepTimeout.
        summary: '{{ $labels.namespace }}/{{ $labels.workload }} has runs whose step
          has lasted far longer than its profile allows ({{ $value }}).'
      expr: max by (namespace, workload) (agentdrain_runs_hung) > 0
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
