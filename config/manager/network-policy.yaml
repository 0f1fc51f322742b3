apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: agentdrain-controller
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: agentdrain-controller
  policyTypes: [Ingress]
  ingress:
  # Metrics. No policy keeps out the kubelet's probes.
  - ports:
    - {port: 8080, protocol: TCP}
