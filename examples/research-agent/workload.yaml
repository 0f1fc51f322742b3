# README.md says how to make the image and the Secret.
apiVersion: agentdrain.dev/v1alpha1
kind: AgentWorkload
metadata:
  name: research-agent
spec:
  replicas: 2
  profile:
    runDuration: {p50: 1m, p99: 3m}
    longestStep: 1m # One call to the model.
  template:
    spec:
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: agent
        image: agentdrain.local/research-agent:dev
        envFrom:
        - secretRef: {name: research-agent}
        ports:
        - {name: http, containerPort: 8080}
        readinessProbe:
          httpGet: {port: http, path: /ready}
          periodSeconds: 1
        securityContext:
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL]}
