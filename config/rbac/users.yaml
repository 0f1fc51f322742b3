# Whoever may view or edit a namespace's Deployments may do the same with its AgentWorkloads.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: agentdrain-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- apiGroups: [agentdrain.dev]
  resources: [agentworkloads, agentworkloads/status, agentworkloads/scale]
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
