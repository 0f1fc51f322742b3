apiVersion: v1
kind: ServiceAccount
metadata:
  name: agentdrain-controller
  namespace: agentdrain-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: agentdrain-controller
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: agentdrain-controller}
subjects:
- {kind: ServiceAccount, name: agentdrain-controller, namespace: agentdrain-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: agentdrain-controller
  namespace: agentdrain-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: agentdrain-controller}
subjects:
- {kind: ServiceAccount, name: agentdrain-controller, namespace: agentdrain-system}
