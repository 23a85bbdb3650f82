{{- /*
Helm never upgrades the CRDs in a chart's folder crds/, so they are templates here. Deleting a CRD would delete every
install, so the annotations tell Helm and Argo CD to keep them.
*/}}
{{- if .Values.crds.enabled }}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $_ := merge $crd.metadata (dict "annotations" (dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false")) }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
