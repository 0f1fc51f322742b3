{{- $on := .Values.monitoring }}
{{- $wanted := dict "Service" $on.serviceMonitor "ServiceMonitor" $on.serviceMonitor "PrometheusRule" $on.prometheusRule "ConfigMap" $on.dashboard }}
{{- range .Files.Get "generated/monitoring.yaml" | splitList "\n---\n" }}
  {{- $object := fromYaml . }}
  {{- if get $wanted $object.kind }}
    {{- with $.Values.monitoring.labels }}
      {{- $_ := merge $object.metadata (dict "labels" .) }}
    {{- end }}
---
{{ toYaml $object }}
  {{- end }}
{{- end }}
