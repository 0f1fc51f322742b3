{{/* Each of these applies values to a generated pod template in place, and prints nothing. */}}

{{- define "agentdrain.pod" }}
  {{- $image := .root.Values.image }}
  {{- $version := ternary (print "@" $image.digest) (print ":" ($image.tag | default .root.Chart.AppVersion)) (ne $image.digest "") }}
  {{- $_ := set .container "image" (print $image.repository $version) }}
  {{- $_ := set .container "imagePullPolicy" $image.pullPolicy }}
  {{- $_ := set .container "resources" (.values.resources | default dict) }}
  {{- $spec := pick .values "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" "priorityClassName" }}
  {{- range $field, $value := set $spec "imagePullSecrets" .root.Values.imagePullSecrets }}
    {{- if $value }}
      {{- $_ := set $.pod.spec $field $value }}
    {{- end }}
  {{- end }}
  {{- /* Our own labels win, since selectors need them. */}}
  {{- $_ := merge .pod.metadata.labels .values.podLabels }}
  {{- with .values.podAnnotations }}
    {{- $_ := merge $.pod.metadata (dict "annotations" .) }}
  {{- end }}
{{- end }}

{{- define "agentdrain.controller" }}
  {{- with .root.Values.namespaces }}
    {{- $_ := set $.container "args" (list (print "--namespaces=" (join "," .))) }}
  {{- end }}
  {{- range .container.env }}
    {{- if eq .name "GOMEMLIMIT" }}
      {{- $_ := set . "value" $.values.softMemoryLimit }}
    {{- end }}
  {{- end }}
{{- end }}

{{- define "agentdrain.ledger" }}
  {{- $postgres := .root.Values.postgres }}
  {{- range .container.env }}
    {{- if eq .name "AGENTDRAIN_POSTGRES" }}
      {{- $_ := set .valueFrom "secretKeyRef" (dict "name" $postgres.secretName "key" $postgres.secretKey) }}
    {{- end }}
  {{- end }}
  {{- range .pod.spec.volumes }}
    {{- if eq .name "postgres" }}
      {{- $_ := set .secret "secretName" $postgres.secretName }}
    {{- end }}
  {{- end }}
{{- end }}
