apiVersion: v1
kind: Namespace
metadata:
  name: agentdrain-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
  # It holds the runs' volume and the certificate authority.
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
