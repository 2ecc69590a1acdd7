{{- if ne .Release.Namespace "muster-system" -}}
  {{- fail "the muster command looks for the controller in muster-system, so pass --namespace muster-system" -}}
{{- end -}}

{{- range include "muster.read" (list $ "controller") | fromJsonArray -}}
  {{- /* Helm keeps the release in the namespace, so that cannot be part of the release. */ -}}
  {{- $wanted := ne .kind "Namespace" -}}
  {{- if eq .kind "Deployment" -}}
    {{- include "muster.configureDeployment" (list $ .) -}}
  {{- else if eq .kind "ResourceQuota" -}}
    {{- $wanted = not (empty $.Values.priorityClassName) -}}
    {{- $_ := set (first .spec.scopeSelector.matchExpressions) "values" (list $.Values.priorityClassName) -}}
  {{- else if and (eq .metadata.name "muster-loadtest-defaults") $.Values.loadTestDefaults -}}
    {{- $_ := set .data "defaults.yaml" (toYaml $.Values.loadTestDefaults) -}}
  {{- end -}}
  {{- if $wanted -}}
    {{- include "muster.print" . -}}
  {{- end -}}
{{- end -}}
