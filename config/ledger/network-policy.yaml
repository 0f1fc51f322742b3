apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: agentdrain-ledger
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: agentdrain-ledger
  policyTypes: [Ingress]
  ingress:
  # No selector can name the API server's proxy, or an agent on the host's network. Both ports ask for a token.
  - ports:
    - {port: 7443, protocol: TCP}
    - {port: 8444, protocol: TCP}
  # Metrics hold workloads' names and counts, and nothing of any run.
  - ports:
    - {port: 9090, protocol: TCP}
  # A standby ledger forwards the controller's connections to the active one.
  - ports:
    - {port: 8443, protocol: TCP}
    from:
    - podSelector:
        matchExpressions:
        - {key: app.kubernetes.io/name, operator: In, values: [agentdrain-controller, agentdrain-ledger]}
