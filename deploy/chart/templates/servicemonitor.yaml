{{- $values := .Values.monitoring.serviceMonitor -}}
{{- if $values.enabled -}}
  {{- range include "muster.read" (list $ "servicemonitor") | fromJsonArray -}}
    {{- include "muster.overlay" (list .metadata (pick $values "labels")) -}}
    {{- include "muster.overlay" (list (first .spec.endpoints) (pick $values "interval")) -}}
    {{- include "muster.print" . -}}
  {{- end -}}
{{- end -}}
