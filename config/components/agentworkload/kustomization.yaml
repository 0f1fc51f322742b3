# Teaches kustomize to treat an AgentWorkload as it treats a Deployment. See docs/gitops.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
openapi:
  path: schema.yaml
configurations:
- fields.yaml
