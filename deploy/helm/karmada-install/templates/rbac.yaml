{{- range splitList "\n---\n" (.Files.Get "files/rbac.yaml") }}
{{- $object := fromYaml . }}
{{- range $object.subjects }}
{{- $_ := set . "namespace" $.Release.Namespace }}
{{- end }}

{{- if and (eq $object.kind "ClusterRoleBinding") $.Values.watchNamespaces }}
{{- $_ := set $object "kind" "RoleBinding" }}
{{- range $.Values.watchNamespaces }}
{{- $_ := set $object.metadata "namespace" . }}
---
{{ toYaml $object }}
{{- end }}

{{- else }}
{{- if not (hasPrefix "Cluster" $object.kind) }}
{{- $_ := set $object.metadata "namespace" $.Release.Namespace }}
{{- end }}
---
{{ toYaml $object }}
{{- end }}
{{- end }}
