{{- $served := include "muster.policyVersion" . -}}
{{- $handover := toString .Values.policies.handover -}}
{{- $podGroups := toString .Values.policies.podGroups -}}
{{- if and (eq $podGroups "true") .Values.kinds (not (has "podgroups" .Values.kinds)) -}}
  {{- fail "policies.podGroups would gate pods that nothing ungates; add podgroups to kinds" -}}
{{- end -}}

{{- /* Helm removes only what is of its release, and "muster install" may have made this policy. */ -}}
{{- if and $served (ne $podGroups "true") (not (include "muster.runsPodGroups" .)) -}}
  {{- with lookup $served "MutatingAdmissionPolicy" "" "muster-podgroups" -}}
    {{- if not (dig "annotations" "meta.helm.sh/release-name" "" .metadata) -}}
      {{- fail (print "the policy muster-podgroups would stay, and gate pods that nothing ungates; add podgroups to kinds, "
        "or run 'kubectl delete mutatingadmissionpolicy,mutatingadmissionpolicybinding muster-podgroups'") -}}
    {{- end -}}
  {{- end -}}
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
