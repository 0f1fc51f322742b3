# Four pods of the example agent. POST /runs/{id} on port 8080 starts a run of STEPS one-second steps.
apiVersion: agentdrain.dev/v1alpha1
kind: AgentWorkload
metadata:
  name: researcher
spec:
  replicas: 4
  profile:
    runDuration: {p50: 40s, p99: 2m}
    longestStep: 2s # The longest stretch between two checkpoints.
  template:
    spec:
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: agent
        image: agentdrain.local/example-agent:dev
        env:
        - {name: STEPS, value: "40"}
        ports:
        - {name: http, containerPort: 8080}
        readinessProbe:
          httpGet: {port: http, path: /ready}
          periodSeconds: 1
        securityContext:
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL]}
