apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: agentdrain-ledger
  namespace: agentdrain-system
$patch: delete
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agentdrain-ledger
  namespace: agentdrain-system
spec:
  replicas: 2
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    spec:
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        matchLabelKeys: [pod-template-hash]
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: agentdrain-ledger
      containers:
      - name: ledger
        command: [/ledger, --ca-dir=/etc/agentdrain/ca]
        env:
        - name: AGENTDRAIN_POSTGRES
          valueFrom: {secretKeyRef: {name: agentdrain-postgres, key: uri}}
        - name: POD_IP
          valueFrom: {fieldRef: {fieldPath: status.podIP}}
        # The Service must soon stop sending connections to a ledger that is frozen.
        readinessProbe: {timeoutSeconds: 1, failureThreshold: 2}
        volumeMounts:
        - {mountPath: /data, $patch: delete}
        # For sslrootcert, sslcert and sslkey.
        - {name: postgres, mountPath: /etc/agentdrain/postgres, readOnly: true}
      volumes:
      - {name: data, $patch: delete}
      - name: postgres
        secret: {secretName: agentdrain-postgres, defaultMode: 0440}
