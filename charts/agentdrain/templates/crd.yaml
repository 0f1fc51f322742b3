{{- /* Not in crds/, which Helm never upgrades. */ -}}
{{ .Files.Get "generated/crd.yaml" }}
