apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
namePrefix: prod-
images: [{name: agent, newTag: v2}]
labels: [{pairs: {stage: prod}, includeTemplates: true}]
commonAnnotations: {owner: research}
patches:
- patch: |
    apiVersion: agentdrain.dev/v1alpha1
    kind: AgentWorkload
    metadata: {name: agent}
    spec:
      template:
        spec:
          containers:
          - name: agent
            env: [{name: LEVEL, value: info}, {name: REGION, value: north}]
            ports: [{containerPort: 80, protocol: TCP}]
          volumes: [{name: keys, secret: {secretName: keys}}]
- patch: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: twin}
    spec:
      template:
        spec:
          containers:
          - name: agent
            env: [{name: LEVEL, value: info}, {name: REGION, value: north}]
            ports: [{containerPort: 80, protocol: TCP}]
          volumes: [{name: keys, secret: {secretName: keys}}]
