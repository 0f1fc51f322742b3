apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- role.yaml
- controller.yaml
- ledger.yaml
- users.yaml
- admin.yaml
