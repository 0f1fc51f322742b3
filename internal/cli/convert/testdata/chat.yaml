# The chat agent.
apiVersion: apps/v1
kind: Deployment # was written by hand
metadata:
  name: chat
  annotations:
spec:
  replicas: 3 # one a zone
  selector:
    matchLabels: &labels
      app: chat
  template:
    metadata:
      creationTimestamp: null
      labels:
        <<: *labels
        tier: web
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
          requests: {cpu: 0.5}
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
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: chat}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: chat}
spec:
  scaleTargetRef:
    name: chat
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: other}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: other}
