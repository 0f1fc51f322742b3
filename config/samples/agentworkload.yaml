apiVersion: agentdrain.dev/v1alpha1
kind: AgentWorkload
metadata:
  name: researcher
spec:
  replicas: 4
  profile:
    runDuration: {p50: 1m, p99: 2m}
    longestStep: 2s
  template:
    metadata:
      labels: {app: researcher}
    spec:
      containers:
      - name: agent
        image: agentdrain.local/example-agent:dev
        env:
        - {name: STEPS, value: "60"}
        ports:
        - {name: http, containerPort: 8080}
        readinessProbe:
          httpGet: {port: http, path: /ready}
          periodSeconds: 1
