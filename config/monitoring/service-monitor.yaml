apiVersion: v1
kind: Service
metadata:
  name: agentdrain-controller
  labels:
    app.kubernetes.io/name: agentdrain-controller
spec:
  selector:
    app.kubernetes.io/name: agentdrain-controller
  ports:
  - {name: metrics, port: 8080, targetPort: metrics}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: agentdrain
spec:
  selector:
    matchExpressions:
    - {key: app.kubernetes.io/name, operator: In, values: [agentdrain-controller, agentdrain-ledger]}
  # The alerts know the controller by this job name.
  jobLabel: app.kubernetes.io/name
  endpoints:
  - port: metrics
    interval: 15s
    # A series' namespace is its workload's, not the operator's.
    honorLabels: true
