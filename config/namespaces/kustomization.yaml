# Serves team-a and team-b only. Name your own here, and in bindings.yaml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../default
- bindings.yaml
components:
- ../components/namespaces
patches:
- target: {kind: Deployment, name: agentdrain-controller}
  patch: |
    - op: add
      path: /spec/template/spec/containers/0/args
      value: ["--namespaces=team-a,team-b"]
