# The chat agent.
apiVersion: agentdrain.dev/v1alpha1
kind: AgentWorkload # was written by hand
metadata:
  name: chat
  annotations:
    agentdrain.dev/deployment: '{"selector":{"matchLabels":{"app":"chat"}}}'
spec:
  replicas: 3 # one a zone
  profile:
    runDuration:
      p99: 1m
  drain:
    mode: Signal
  rollout:
    maxSurge: 25%
    maxUnavailable: 25%
  template:
    metadata:
      labels:
        tier: web
        app: chat
    spec:
      containers:
      # The agent itself.
      - name: agent
        image: chat:1
        env:
        - {name: KEY, value: "hunter2"}
        - name: PROMPT
          value: |
            Be brief.
            ---
        resources:
          requests: {cpu: "0.5"}
---
# Spacing and quotes stay.
apiVersion: v1
kind:   'Service'
metadata: {name: chat}

spec:
    selector: {app: chat}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: chat}
spec:
  scaleTargetRef: {apiVersion: agentdrain.dev/v1alpha1, kind: AgentWorkload, name: chat}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: chat}
spec:
  scaleTargetRef:
    name: chat
    apiVersion: agentdrain.dev/v1alpha1
    kind: AgentWorkload
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: other}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: other}
