# Generated from config/ by make generate. Do not edit.
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/name: agentdrain-ledger
    app.kubernetes.io/part-of: agentdrain
  name: agentdrain-ledger
  namespace: agentdrain-system
spec:
  ports:
  - name: pods
    port: 7443
    targetPort: pods
  - name: control
    port: 8443
    targetPort: control
  - name: admin
    port: 8444
    targetPort: admin
  - name: metrics
    port: 9090
    targetPort: metrics
  selector:
    app.kubernetes.io/name: agentdrain-ledger
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/name: agentdrain-controller
    app.kubernetes.io/part-of: agentdrain
  name: agentdrain-controller
  namespace: agentdrain-system
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: agentdrain-controller
  template:
    metadata:
      labels:
        app.kubernetes.io/name: agentdrain-controller
    spec:
      containers:
      - command:
        - /manager
        env:
        - name: POD_NAME
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: GOMEMLIMIT
          value: 220MiB
        image: agentdrain.local/agentdrain:dev
        imagePullPolicy: IfNotPresent
        livenessProbe:
          httpGet:
            path: /healthz
            port: health
          initialDelaySeconds: 15
          timeoutSeconds: 5
        name: manager
        ports:
        - containerPort: 8080
          name: metrics
        - containerPort: 8081
          name: health
        readinessProbe:
          httpGet:
            path: /readyz
            port: health
          periodSeconds: 2
          timeoutSeconds: 3
        resources:
          limits:
            memory: 256Mi
          requests:
            cpu: 50m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        terminationMessagePolicy: FallbackToLogsOnError
      securityContext:
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: agentdrain-controller
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/name: agentdrain-controller
        matchLabelKeys:
        - pod-template-hash
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/name: agentdrain-ledger
    app.kubernetes.io/part-of: agentdrain
  name: agentdrain-ledger
  namespace: agentdrain-system
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: agentdrain-ledger
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
    type: RollingUpdate
  template:
    metadata:
      labels:
        app.kubernetes.io/name: agentdrain-ledger
    spec:
      containers:
      - command:
        - /ledger
        - --ca-dir=/etc/agentdrain/ca
        env:
        - name: AGENTDRAIN_POSTGRES
          valueFrom:
            secretKeyRef:
              key: uri
              name: agentdrain-postgres
        - name: POD_IP
          valueFrom:
            fieldRef:
              fieldPath: status.podIP
        - name: POD_NAME
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        image: agentdrain.local/agentdrain:dev
        imagePullPolicy: IfNotPresent
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /healthz
            port: health
          initialDelaySeconds: 30
          terminationGracePeriodSeconds: 10
          timeoutSeconds: 5
        name: ledger
        ports:
        - containerPort: 7443
          name: pods
        - containerPort: 8443
          name: control
        - containerPort: 8444
          name: admin
        - containerPort: 9090
          name: metrics
        - containerPort: 8081
          name: health
        readinessProbe:
          failureThreshold: 2
          httpGet:
            path: /readyz
            port: health
          periodSeconds: 1
          timeoutSeconds: 1
        resources:
          limits:
            memory: 1Gi
          requests:
            cpu: 100m
            memory: 128Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /etc/agentdrain/postgres
          name: postgres
          readOnly: true
        - mountPath: /etc/agentdrain/ca
          name: ca
          readOnly: true
      securityContext:
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: agentdrain-ledger
      terminationGracePeriodSeconds: 300
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/name: agentdrain-ledger
        matchLabelKeys:
        - pod-template-hash
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - name: postgres
        secret:
          defaultMode: 288
          secretName: agentdrain-postgres
      - name: ca
        secret:
          defaultMode: 288
          secretName: agentdrain-ca
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/part-of: agentdrain
  name: agentdrain-controller
  namespace: agentdrain-system
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: agentdrain-controller
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/part-of: agentdrain
  name: agentdrain-ledger
  namespace: agentdrain-system
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: agentdrain-ledger
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  labels:
    app.kubernetes.io/part-of: agentdrain
  name: agentdrain-controller
  namespace: agentdrain-system
spec:
  ingress:
  - ports:
    - port: 8080
      protocol: TCP
  podSelector:
    matchLabels:
      app.kubernetes.io/name: agentdrain-controller
  policyTypes:
  - Ingress
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  labels:
    app.kubernetes.io/part-of: agentdrain
  name: agentdrain-ledger
  namespace: agentdrain-system
spec:
  ingress:
  - ports:
    - port: 7443
      protocol: TCP
    - port: 8444
      protocol: TCP
  - ports:
    - port: 9090
      protocol: TCP
  - from:
    - podSelector:
        matchExpressions:
        - key: app.kubernetes.io/name
          operator: In
          values:
          - agentdrain-controller
          - agentdrain-ledger
    ports:
    - port: 8443
      protocol: TCP
  podSelector:
    matchLabels:
      app.kubernetes.io/name: agentdrain-ledger
  policyTypes:
  - Ingress
