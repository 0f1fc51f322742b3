apiVersion: v1
kind: Namespace
metadata:
  name: agentdrain-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
