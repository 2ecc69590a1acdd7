{{- if .Values.monitoring.dashboard.enabled -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: muster-dashboard
  namespace: {{ .Release.Namespace }}
  labels: {{ toJson .Values.monitoring.dashboard.labels }}
  annotations: {{ toJson .Values.monitoring.dashboard.annotations }}
data:
  muster.json: {{ include "muster.file" (list $ "monitoring/dashboard.json") | toJson }}
{{- end }}
