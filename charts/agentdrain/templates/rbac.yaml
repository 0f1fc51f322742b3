{{- range .Files.Get "generated/rbac.yaml" | splitList "\n---\n" }}
  {{- $object := fromYaml . }}
  {{- if and $.Values.namespaces (eq $object.kind "ClusterRoleBinding") (eq $object.metadata.name "agentdrain-controller") }}
    {{- range $.Values.namespaces }}
      {{- /* In the operator's own namespace, the plain name is taken. */}}
      {{- $name := ternary "agentdrain-controller-workloads" $object.metadata.name (eq . $.Release.Namespace) }}
---
{{ merge (dict "kind" "RoleBinding" "metadata" (dict "namespace" . "name" $name)) $object | toYaml }}
    {{- end }}
  {{- else }}
---
{{ toYaml $object }}
  {{- end }}
{{- end }}
