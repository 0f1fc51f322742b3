apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- bases/agentdrain.dev_agentworkloads.yaml
# Deleting the CRD deletes every AgentWorkload and its pods.
commonAnnotations:
  helm.sh/resource-policy: keep
  argocd.argoproj.io/sync-options: Prune=false,Delete=false
  kustomize.toolkit.fluxcd.io/prune: disabled
