# Whoever may view or edit a namespace's Deployments may do the same with its AgentWorkloads.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: agentdrain-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- apiGroups: [agentdrain.dev]
  resources: [agentworkloads, agentworkloads/status, agentworkloads/scale, agentworkloads/runs]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: agentdrain-edit
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
- apiGroups: [agentdrain.dev]
  resources: [agentworkloads, agentworkloads/scale]
  verbs: [create, update, patch, delete, deletecollection]
- apiGroups: [agentdrain.dev]
  resources: [agentworkloads/runs]
  verbs: [get, list, create, update, delete]
- apiGroups: [agentdrain.dev]
  resources: [agentworkloads/payloads]
  verbs: [get]
---
# Anyone may knock at the runs API, through the API server. The ledger checks each caller's rights.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: agentdrain-admin-proxy
  namespace: agentdrain-system
rules:
- apiGroups: [""]
  resources: [services/proxy]
  resourceNames: ["https:agentdrain-ledger:admin"]
  verbs: [get, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: agentdrain-admin-proxy
  namespace: agentdrain-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: agentdrain-admin-proxy}
subjects:
- {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
