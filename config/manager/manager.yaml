apiVersion: apps/v1
kind: Deployment
metadata:
  name: agentdrain-controller
  labels:
    app.kubernetes.io/name: agentdrain-controller
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: agentdrain-controller
  template:
    metadata:
      labels:
        app.kubernetes.io/name: agentdrain-controller
    spec:
      serviceAccountName: agentdrain-controller
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
      # Sidecars get this container's image, whatever it is renamed to.
      - name: manager
        image: agentdrain.local/agentdrain:dev
        imagePullPolicy: IfNotPresent
        command: [/manager]
        env:
        - name: POD_NAME
          valueFrom: {fieldRef: {fieldPath: metadata.name}}
        - name: POD_NAMESPACE
          valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
        - name: GOMEMLIMIT
          value: 220MiB
        ports:
        - {name: metrics, containerPort: 8080}
        - {name: health, containerPort: 8081}
        readinessProbe:
          httpGet: {port: health, path: /readyz}
          periodSeconds: 2
          timeoutSeconds: 3
        livenessProbe:
          httpGet: {port: health, path: /healthz}
          initialDelaySeconds: 15
          timeoutSeconds: 5
        resources:
          requests: {cpu: 50m, memory: 64Mi}
          limits: {memory: 256Mi}
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
