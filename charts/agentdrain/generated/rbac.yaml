# Generated from config/ by make generate. Do not edit.
apiVersion: v1
automountServiceAccountToken: false
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/part-of: agentdrain
  name: agentdrain-admin
  namespace: agentdrain-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/part-of: agentdrain
  name: agentdrain-controller
  namespace: agentdrain-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/part-of: agentdrain
  name: agentdrain-ledger
  namespace: agentdrain-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/part-of: agentdrain
  name: agentdrain-admin-proxy
  namespace: agentdrain-system
rules:
- apiGroups:
  - ""
  resourceNames:
  - https:agentdrain-ledger:admin
  resources:
  - services/proxy
  verbs:
  - get
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/part-of: agentdrain
  name: agentdrain-controller
  namespace: agentdrain-system
rules:
- apiGroups:
  - ""
  resourceNames:
  - agentdrain-database
  resources:
  - configmaps
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - create
- apiGroups:
  - ""
  resourceNames:
  - agentdrain-ca
  resources:
  - secrets
  verbs:
  - get
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
  - get
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/part-of: agentdrain
  name: agentdrain-ledger
  namespace: agentdrain-system
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - create
- apiGroups:
  - ""
  resourceNames:
  - agentdrain-database
  resources:
  - configmaps
  verbs:
  - get
  - update
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - list
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/part-of: agentdrain
  name: agentdrain-admin
rules:
- apiGroups:
  - agentdrain.dev
  resources:
  - agentworkloads/runs
  verbs:
  - get
  - list
  - create
  - update
  - delete
- apiGroups:
  - agentdrain.dev
  resources:
  - agentworkloads/payloads
  verbs:
  - get
- apiGroups:
  - agentdrain.dev
  resources:
  - agentworkloads/adoption
  verbs:
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/part-of: agentdrain
  name: agentdrain-controller
rules:
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - agentdrain.dev
  resources:
  - agentworkloads
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - agentdrain.dev
  resources:
  - agentworkloads/finalizers
  - agentworkloads/status
  verbs:
  - update
- apiGroups:
  - apps
  resources:
  - controllerrevisions
  verbs:
  - create
  - delete
  - list
  - patch
  - watch
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/part-of: agentdrain
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
  name: agentdrain-edit
rules:
- apiGroups:
  - agentdrain.dev
  resources:
  - agentworkloads
  - agentworkloads/scale
  verbs:
  - create
  - update
  - patch
  - delete
  - deletecollection
- apiGroups:
  - agentdrain.dev
  resources:
  - agentworkloads/runs
  verbs:
  - get
  - list
  - create
  - update
  - delete
- apiGroups:
  - agentdrain.dev
  resources:
  - agentworkloads/payloads
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/part-of: agentdrain
  name: agentdrain-ledger
rules:
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - get
- apiGroups:
  - agentdrain.dev
  resources:
  - agentworkloads
  verbs:
  - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/part-of: agentdrain
    rbac.authorization.k8s.io/aggregate-to-view: "true"
  name: agentdrain-view
rules:
- apiGroups:
  - agentdrain.dev
  resources:
  - agentworkloads
  - agentworkloads/status
  - agentworkloads/scale
  - agentworkloads/runs
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/part-of: agentdrain
  name: agentdrain-admin-proxy
  namespace: agentdrain-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: agentdrain-admin-proxy
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: system:authenticated
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/part-of: agentdrain
  name: agentdrain-controller
  namespace: agentdrain-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: agentdrain-controller
subjects:
- kind: ServiceAccount
  name: agentdrain-controller
  namespace: agentdrain-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/part-of: agentdrain
  name: agentdrain-ledger
  namespace: agentdrain-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: agentdrain-ledger
subjects:
- kind: ServiceAccount
  name: agentdrain-ledger
  namespace: agentdrain-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/part-of: agentdrain
  name: agentdrain-admin
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: agentdrain-admin
subjects:
- kind: ServiceAccount
  name: agentdrain-admin
  namespace: agentdrain-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/part-of: agentdrain
  name: agentdrain-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: agentdrain-controller
subjects:
- kind: ServiceAccount
  name: agentdrain-controller
  namespace: agentdrain-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/part-of: agentdrain
  name: agentdrain-ledger
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: agentdrain-ledger
subjects:
- kind: ServiceAccount
  name: agentdrain-ledger
  namespace: agentdrain-system
