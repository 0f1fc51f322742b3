{{- $wanted := dict "ServiceMonitor" .Values.monitoring.serviceMonitor "PrometheusRule" .Values.monitoring.prometheusRule }}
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
