# Mode Signal: the app is unchanged, and there is no sidecar. The pod gets a preStop sleep, a grace
# period that covers p99, and DRAIN_DEADLINE_SECONDS. The image needs Python, FastAPI, uvicorn and app.py.
apiVersion: agentdrain.dev/v1alpha1
kind: AgentWorkload
metadata:
  name: fastapi
spec:
  replicas: 2
  profile:
    runDuration: {p99: 1m}
  drain:
    mode: Signal
  template:
    spec:
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: agent
        image: agentdrain.local/fastapi-signal:dev
        # Without the timeout, one open stream would keep uvicorn from ever reaching the lifespan's end.
        args: [-m, uvicorn, "app:app", --host, 0.0.0.0, --port, "8080", --timeout-graceful-shutdown, "2"]
        env:
        - {name: STEPS, value: "40"}
        readinessProbe:
          httpGet: {port: 8080, path: /ready}
          periodSeconds: 1
        securityContext:
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL]}
