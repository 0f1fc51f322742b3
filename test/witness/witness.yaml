apiVersion: v1
kind: Namespace
metadata: {name: agentdrain-witness}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: witness, namespace: agentdrain-witness}
spec:
  selector: {matchLabels: {app: witness}}
  template:
    metadata: {labels: {app: witness}}
    spec:
      containers:
      - name: witness
        image: agentdrain.local/witness:dev
        readinessProbe: {httpGet: {port: 9000, path: /probe/events}, periodSeconds: 1}
        # A large share of the CPU, so that a busy machine does not delay the witness's clock readings.
        resources: {requests: {cpu: 200m}}
---
apiVersion: v1
kind: Service
metadata: {name: witness, namespace: agentdrain-witness}
spec:
  selector: {app: witness}
  ports: [{port: 9000}]
