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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: agentdrain-ledger
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: agentdrain-ledger}
subjects:
- {kind: ServiceAccount, name: agentdrain-ledger, namespace: agentdrain-system}
