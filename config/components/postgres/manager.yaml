apiVersion: apps/v1
kind: Deployment
metadata:
  name: agentdrain-controller
  namespace: agentdrain-system
spec:
  replicas: 2
  template:
    spec:
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        matchLabelKeys: [pod-template-hash]
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: agentdrain-controller
