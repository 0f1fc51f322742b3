# Takes away the controller's cluster-wide rights. config/namespaces shows how to give it some namespaces.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
- patch: |
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata:
      name: agentdrain-controller
    $patch: delete
