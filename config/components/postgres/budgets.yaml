apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: agentdrain-ledger
  namespace: agentdrain-system
  labels:
    app.kubernetes.io/part-of: agentdrain
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: agentdrain-ledger
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: agentdrain-controller
  namespace: agentdrain-system
  labels:
    app.kubernetes.io/part-of: agentdrain
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: agentdrain-controller
