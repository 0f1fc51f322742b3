{{- if ne .Release.Namespace "agentdrain-system" }}
  {{- fail "agentdrain runs in the namespace agentdrain-system, where its plugin looks for it: pass --namespace agentdrain-system" }}
{{- end }}

{{- with lookup "apps/v1" "Deployment" .Release.Namespace "agentdrain-ledger" }}
  {{- $onPostgres := false }}
  {{- range (first .spec.template.spec.containers).env }}
    {{- $onPostgres = or $onPostgres (eq .name "AGENTDRAIN_POSTGRES") }}
  {{- end }}
  {{- if ne $onPostgres $.Values.postgres.enabled }}
    {{- fail "postgres.enabled differs from the running ledger's database, and changing it moves no runs. If you mean to change it, follow docs/storage.md, and first run: kubectl -n agentdrain-system delete deployment agentdrain-ledger --cascade=foreground" }}
  {{- end }}
{{- end }}
