{{- range $file, $values := dict "service-monitor.yaml" .Values.serviceMonitor "alerts.yaml" .Values.alerts "dashboard.yaml" .Values.dashboard }}
{{- if $values.enabled }}
{{- $object := $.Files.Get (printf "files/%s" $file) | fromYaml }}
{{- $_ := set $object.metadata "namespace" $.Release.Namespace }}
{{- with $values.labels }}
{{- $_ := mergeOverwrite $object.metadata (dict "labels" .) }}
{{- end }}
---
{{ toYaml $object }}
{{- end }}
{{- end }}
