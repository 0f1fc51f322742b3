apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: agentdrain-controller
  namespace: team-a
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: agentdrain-controller}
subjects:
- {kind: ServiceAccount, name: agentdrain-controller, namespace: agentdrain-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: agentdrain-controller
  namespace: team-b
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: agentdrain-controller}
subjects:
- {kind: ServiceAccount, name: agentdrain-controller, namespace: agentdrain-system}
