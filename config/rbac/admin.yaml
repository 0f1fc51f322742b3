# The account of a cluster's administrator at the runs API. No pod runs as it.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: agentdrain-admin
  namespace: agentdrain-system
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: agentdrain-admin
rules:
- apiGroups: [agentdrain.dev]
  resources: [agentworkloads/runs]
  verbs: [get, list, create, update, delete]
- apiGroups: [agentdrain.dev]
  resources: [agentworkloads/payloads]
  verbs: [get]
- apiGroups: [agentdrain.dev]
  resources: [agentworkloads/adoption]
  verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: agentdrain-admin
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: agentdrain-admin}
subjects:
- {kind: ServiceAccount, name: agentdrain-admin, namespace: agentdrain-system}
