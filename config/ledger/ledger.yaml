apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: agentdrain-ledger
  labels:
    app.kubernetes.io/name: agentdrain-ledger
  # It holds the runs.
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: agentdrain-ledger
  labels:
    app.kubernetes.io/name: agentdrain-ledger
spec:
  selector:
    app.kubernetes.io/name: agentdrain-ledger
  ports:
  - {name: pods, port: 7443, targetPort: pods}
  - {name: control, port: 8443, targetPort: control}
  - {name: admin, port: 8444, targetPort: admin}
  - {name: metrics, port: 9090, targetPort: metrics}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agentdrain-ledger
  labels:
    app.kubernetes.io/name: agentdrain-ledger
spec:
  # SQLite has one writer.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      app.kubernetes.io/name: agentdrain-ledger
  template:
    metadata:
      labels:
        app.kubernetes.io/name: agentdrain-ledger
    spec:
      serviceAccountName: agentdrain-ledger
      # The ledger keeps serving while agents are evicted along with it.
      terminationGracePeriodSeconds: 300
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: ledger
        image: agentdrain.local/agentdrain:dev
        imagePullPolicy: IfNotPresent
        command: [/ledger, --data-dir=/data, --ca-dir=/etc/agentdrain/ca]
        env:
        - name: POD_NAME
          valueFrom: {fieldRef: {fieldPath: metadata.name}}
        - name: POD_NAMESPACE
          valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
        ports:
        - {name: pods, containerPort: 7443}
        - {name: control, containerPort: 8443}
        - {name: admin, containerPort: 8444}
        - {name: metrics, containerPort: 9090}
        - {name: health, containerPort: 8081}
        readinessProbe:
          httpGet: {port: health, path: /readyz}
          periodSeconds: 1
          timeoutSeconds: 3
        livenessProbe:
          httpGet: {port: health, path: /healthz}
          initialDelaySeconds: 30
          timeoutSeconds: 5
          failureThreshold: 6
          terminationGracePeriodSeconds: 10
        resources:
          requests: {cpu: 100m, memory: 128Mi}
          limits: {memory: 1Gi}
        volumeMounts:
        - {name: data, mountPath: /data}
        - {name: ca, mountPath: /etc/agentdrain/ca, readOnly: true}
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
      volumes:
      - name: data
        persistentVolumeClaim: {claimName: agentdrain-ledger}
      # The controller creates this Secret when it first starts.
      - name: ca
        secret: {secretName: agentdrain-ca, defaultMode: 0440}
