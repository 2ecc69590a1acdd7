{{- /* Helm never upgrades what is in a chart's crds/ folder, so the CRDs are templates. */ -}}
{{- range include "muster.read" (list $ "crds") | fromJsonArray -}}
  {{- $crd := list $ .metadata.name -}}
  {{- if and (include "muster.mayInstallCRD" $crd) (include "muster.ownsCRD" $crd) -}}
    {{- /* Deleting a CRD would delete every job of its kind. */ -}}
    {{- $_ := set .metadata "annotations" (dict "helm.sh/resource-policy" "keep") -}}
    {{- include "muster.print" . -}}
  {{- end -}}
{{- end -}}
