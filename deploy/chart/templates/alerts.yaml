{{- if .Values.monitoring.alerts.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: muster
  namespace: {{ .Release.Namespace }}
  labels: {{ toJson .Values.monitoring.alerts.labels }}
spec:
  {{- include "muster.file" (list $ "monitoring/alerts.yaml") | nindent 2 }}
{{- end }}
