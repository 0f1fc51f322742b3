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
