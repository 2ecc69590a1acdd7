{{- $served := include "muster.policyVersion" . -}}
{{- $handover := toString .Values.policies.handover -}}
{{- $podGroups := toString .Values.policies.podGroups -}}
{{- if and (eq $podGroups "true") .Values.kinds (not (has "podgroups" .Values.kinds)) -}}
  {{- fail "policies.podGroups would gate pods that nothing ungates; add podgroups to kinds" -}}
{{- end -}}

{{- $folders := list -}}
{{- if or (eq $handover "true") (and (eq $handover "auto") $served) -}}
  {{- $folders = append $folders "handover" -}}
{{- end -}}
{{- if or (eq $podGroups "true") (and (eq $podGroups "auto") $served (include "muster.runsPodGroups" .)) -}}
  {{- $folders = append $folders "podgroups" -}}
{{- end -}}

{{- range $folders -}}
  {{- range include "muster.read" (list $ .) | fromJsonArray -}}
    {{- include "muster.overlay" (list . (dict "apiVersion" $served)) -}}
    {{- include "muster.print" . -}}
  {{- end -}}
{{- end -}}
