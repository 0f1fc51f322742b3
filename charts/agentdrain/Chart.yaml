apiVersion: v2
name: agentdrain
description: Drains the runs of AI agents before Kubernetes stops their pods
type: application
# A release sets both, with helm package.
version: 0.0.0-dev
appVersion: dev
kubeVersion: ">=1.30.0-0"
