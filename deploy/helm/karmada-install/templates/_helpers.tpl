{{- define "karmada-install.image" }}
{{- required "set image.repository to the operator's image in your registry" .Values.image.repository }}
{{- printf ":%s" (.Values.image.tag | default .Chart.AppVersion) }}
{{- with .Values.image.digest }}@{{ . }}{{ end }}
{{- end }}

{{- /* Changes a Deployment in place, and prints nothing. The argument is a list of the root context and the Deployment. */}}
{{- define "karmada-install.applyValues" }}
{{- $values := (first .).Values }}
{{- $spec := (last .).spec }}
{{- $_ := set $spec "replicas" $values.replicas }}

{{- /* merge keeps existing keys, so podLabels cannot change a label that the selector needs. */}}
{{- with $values.podLabels }}
{{- $_ := merge $spec.template.metadata.labels . }}
{{- end }}
{{- with $values.podAnnotations }}
{{- $_ := set $spec.template.metadata "annotations" . }}
{{- end }}
{{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" "priorityClassName" }}
{{- with get $values $field }}
{{- $_ := set $spec.template.spec $field . }}
{{- end }}
{{- end }}

{{- $container := first $spec.template.spec.containers }}
{{- $_ := set $container "image" (include "karmada-install.image" (first .)) }}
{{- $_ := set $container "imagePullPolicy" $values.image.pullPolicy }}
{{- $_ := set $container "resources" $values.resources }}

{{- $added := $values.extraEnv | default list }}
{{- range $added }}
{{- if eq .name "WATCH_NAMESPACE" }}
{{- fail "extraEnv cannot set WATCH_NAMESPACE; use watchNamespaces, which also binds the operator's role" }}
{{- end }}
{{- end }}
{{- with $values.watchNamespaces }}
{{- $added = append $added (dict "name" "WATCH_NAMESPACE" "value" (join "," .)) }}
{{- end }}
{{- /* Server-side apply refuses two variables with one name, so an added variable replaces the default one. */}}
{{- $env := $container.env }}
{{- range $variable := $added }}
{{- range $env }}
{{- if eq .name $variable.name }}
{{- $env = without $env . }}
{{- end }}
{{- end }}
{{- $env = append $env $variable }}
{{- end }}
{{- $_ := set $container "env" $env }}
{{- end }}
