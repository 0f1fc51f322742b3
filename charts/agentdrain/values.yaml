# The image of the controller, the ledger and the sidecars. None is published: see docs/install.md.
image:
  repository: agentdrain.local/agentdrain
  # The chart's appVersion, if empty.
  tag: ""
  # sha256:..., which wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
# For the operator's pods, as [{name: NAME}]. A sidecar is pulled with the secrets of its agent's pod.
imagePullSecrets: []

# The namespaces to serve, which must exist. If empty, all.
namespaces: []

# Keeps runs in Postgres, with two ledgers and two controllers.
postgres:
  enabled: false
  # An existing Secret, and its key that holds the connection string.
  secretName: agentdrain-postgres
  secretKey: uri

# SQLite's volume. It outlives the release.
storage:
  size: 10Gi
  # The default StorageClass, if empty.
  className: ""

controller:
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 256Mi}
  # GOMEMLIMIT. Keep it a little under the memory limit.
  softMemoryLimit: 220MiB
  nodeSelector: {}
  tolerations: []
  affinity: {}
  # If empty: none on SQLite, and a preference for separate nodes on Postgres.
  topologySpreadConstraints: []
  priorityClassName: ""
  podLabels: {}
  podAnnotations: {}

ledger:
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 1Gi}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  topologySpreadConstraints: []
  priorityClassName: ""
  podLabels: {}
  podAnnotations: {}

networkPolicy:
  enabled: true

monitoring:
  # These two need the Prometheus Operator's CRDs.
  serviceMonitor: false
  prometheusRule: false
  # A ConfigMap that Grafana's sidecar finds.
  dashboard: false
  # The labels by which your Prometheus selects them.
  labels: {}
