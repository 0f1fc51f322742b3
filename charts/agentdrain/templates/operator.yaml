{{- $store := ternary "postgres" "sqlite" .Values.postgres.enabled }}
{{- range .Files.Get (printf "generated/%s.yaml" $store) | splitList "\n---\n" }}
  {{- $object := fromYaml . }}
  {{- if eq $object.kind "Deployment" }}
    {{- $part := trimPrefix "agentdrain-" $object.metadata.name }}
    {{- $pod := $object.spec.template }}
    {{- $scope := dict "root" $ "values" (get $.Values $part) "pod" $pod "container" (first $pod.spec.containers) }}
    {{- include "agentdrain.pod" $scope }}
    {{- include (print "agentdrain." $part) $scope }}
  {{- else if eq $object.kind "PersistentVolumeClaim" }}
    {{- $_ := set $object.spec.resources.requests "storage" $.Values.storage.size }}
    {{- with $.Values.storage.className }}
      {{- $_ := set $object.spec "storageClassName" . }}
    {{- end }}
  {{- end }}
  {{- if or $.Values.networkPolicy.enabled (ne $object.kind "NetworkPolicy") }}
---
{{ toYaml $object }}
  {{- end }}
{{- end }}
