apiVersion: v1
kind: List
items:
- apiVersion: agentdrain.dev/v1alpha1
  kind: AgentWorkload
  metadata: {name: agent}
  spec:
    profile: {runDuration: {p99: 2m}, longestStep: 2s}
    template: &template
      spec:
        serviceAccountName: agent
        imagePullSecrets: [{name: keys}]
        initContainers:
        - {name: setup, image: "agent:v1", envFrom: [{secretRef: {name: keys}}]}
        containers:
        - name: agent
          image: agent:v1
          envFrom: [{configMapRef: {name: settings}}]
          env:
          - {name: LEVEL, value: debug}
          - {name: KEY, valueFrom: {secretKeyRef: {name: keys, key: key}}}
          ports:
          - {containerPort: 53, protocol: TCP}
          - {containerPort: 53, protocol: UDP}
        - {name: proxy, image: "proxy:v1"}
        volumes:
        - {name: settings, configMap: {name: settings}}
        - {name: both, projected: {sources: [{secret: {name: keys}}, {configMap: {name: settings}}]}}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: twin}
  spec:
    template: *template
- apiVersion: v1
  kind: ServiceAccount
  metadata: {name: agent}
- apiVersion: autoscaling/v2
  kind: HorizontalPodAutoscaler
  metadata: {name: agent}
  spec:
    maxReplicas: 9
    scaleTargetRef: {apiVersion: agentdrain.dev/v1alpha1, kind: AgentWorkload, name: agent}
