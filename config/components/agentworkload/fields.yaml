nameReference:
- kind: ConfigMap
  fieldSpecs:
  - {kind: AgentWorkload, path: spec/template/spec/containers/env/valueFrom/configMapKeyRef/name}
  - {kind: AgentWorkload, path: spec/template/spec/containers/envFrom/configMapRef/name}
  - {kind: AgentWorkload, path: spec/template/spec/initContainers/env/valueFrom/configMapKeyRef/name}
  - {kind: AgentWorkload, path: spec/template/spec/initContainers/envFrom/configMapRef/name}
  - {kind: AgentWorkload, path: spec/template/spec/volumes/configMap/name}
  - {kind: AgentWorkload, path: spec/template/spec/volumes/projected/sources/configMap/name}
- kind: Secret
  fieldSpecs:
  - {kind: AgentWorkload, path: spec/template/spec/containers/env/valueFrom/secretKeyRef/name}
  - {kind: AgentWorkload, path: spec/template/spec/containers/envFrom/secretRef/name}
  - {kind: AgentWorkload, path: spec/template/spec/initContainers/env/valueFrom/secretKeyRef/name}
  - {kind: AgentWorkload, path: spec/template/spec/initContainers/envFrom/secretRef/name}
  - {kind: AgentWorkload, path: spec/template/spec/volumes/secret/secretName}
  - {kind: AgentWorkload, path: spec/template/spec/volumes/projected/sources/secret/name}
  - {kind: AgentWorkload, path: spec/template/spec/imagePullSecrets/name}
- kind: ServiceAccount
  fieldSpecs:
  - {kind: AgentWorkload, path: spec/template/spec/serviceAccountName}
- kind: PersistentVolumeClaim
  fieldSpecs:
  - {kind: AgentWorkload, path: spec/template/spec/volumes/persistentVolumeClaim/claimName}
- kind: PriorityClass
  fieldSpecs:
  - {kind: AgentWorkload, path: spec/template/spec/priorityClassName}
- kind: AgentWorkload
  fieldSpecs:
  - {kind: HorizontalPodAutoscaler, path: spec/scaleTargetRef/name}
  - {kind: ScaledObject, path: spec/scaleTargetRef/name}
commonLabels:
- {kind: AgentWorkload, path: spec/template/metadata/labels, create: true}
templateLabels:
- {kind: AgentWorkload, path: spec/template/metadata/labels, create: true}
commonAnnotations:
- {kind: AgentWorkload, path: spec/template/metadata/annotations, create: true}
replicas:
- {kind: AgentWorkload, path: spec/replicas, create: true}
