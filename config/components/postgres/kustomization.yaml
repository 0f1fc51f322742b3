# Keeps runs in Postgres, and runs two ledgers and two controllers.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- budgets.yaml
patches:
- path: ledger.yaml
- path: manager.yaml
