# Needs the Prometheus Operator's CRDs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: agentdrain-system
labels:
- pairs:
    app.kubernetes.io/part-of: agentdrain
resources:
- service-monitor.yaml
- rules.yaml
configMapGenerator:
- name: agentdrain-dashboard
  files: [agentdrain.json=dashboard.json]
  options:
    disableNameSuffixHash: true
    # The label that Grafana's dashboard sidecar looks for.
    labels: {grafana_dashboard: "1"}
