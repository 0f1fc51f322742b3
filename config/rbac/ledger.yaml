apiVersion: v1
kind: ServiceAccount
metadata:
  name: agentdrain-ledger
  namespace: agentdrain-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: agentdrain-ledger
rules:
- apiGroups: [authentication.k8s.io]
  resources: [tokenreviews]
  verbs: [create]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
# To tell a namespace from an earlier one of its name.
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get]
# To tell a first install from one that has lost its database.
- apiGroups: [agentdrain.dev]
  resources: [agentworkloads]
  verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: agentdrain-ledger
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: agentdrain-ledger}
subjects:
- {kind: ServiceAccount, name: agentdrain-ledger, namespace: agentdrain-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: agentdrain-ledger
  namespace: agentdrain-system
rules:
# The record of which database is the cluster's. RBAC cannot limit create to a name.
- apiGroups: [""]
  resources: [configmaps]
  verbs: [create]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [agentdrain-database]
  verbs: [get, update]
# To see whether a ledger of another database exists.
- apiGroups: [""]
  resources: [pods]
  verbs: [list]
- apiGroups: [""]
  resources: [events]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: agentdrain-ledger
  namespace: agentdrain-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: agentdrain-ledger}
subjects:
- {kind: ServiceAccount, name: agentdrain-ledger, namespace: agentdrain-system}
