{{- range splitList "\n---\n" (.Files.Get "files/operator.yaml") }}
{{- $object := fromYaml . }}
{{- $_ := set $object.metadata "namespace" $.Release.Namespace }}
{{- if eq $object.kind "Deployment" }}
{{- include "karmada-install.applyValues" (list $ $object) }}
{{- end }}
---
{{ toYaml $object }}
{{- end }}
