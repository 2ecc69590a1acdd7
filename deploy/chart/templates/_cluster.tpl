{{/* These templates ask the cluster what "muster install" asks it. An empty result means no. */}}

{{/* muster.mayInstallCRD says whether the values ask for a CRD. It takes (list $ NAME). */}}
{{- define "muster.mayInstallCRD" -}}
  {{- $crds := (first .).Values.crds -}}
  {{- if and $crds.enabled (not (has (last .) $crds.skip)) }}true{{ end -}}
{{- end -}}

{{/*
muster.ownsCRD says whether a CRD is Muster's, or will be. It takes (list $ NAME).
The rule is that of InstalledByMuster in internal/core/restapi.
*/}}
{{- define "muster.ownsCRD" -}}
  {{- with lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" (last .) -}}
    {{- $manager := dig "labels" "app.kubernetes.io/managed-by" "" .metadata -}}
    {{- $namespace := dig "annotations" "meta.helm.sh/release-namespace" "" .metadata -}}
    {{- if or (eq $manager "muster") (and (eq $manager "Helm") (eq $namespace "muster-system")) }}true{{ end -}}
  {{- else -}}
    {{- include "muster.mayInstallCRD" . -}}
  {{- end -}}
{{- end -}}

{{/* muster.runsPodGroups says whether the controller will ungate the pods that ask for Volcano's scheduler. */}}
{{- define "muster.runsPodGroups" -}}
  {{- if not .Values.kinds -}}
    {{- include "muster.ownsCRD" (list . "podgroups.scheduling.volcano.sh") -}}
  {{- else if has "podgroups" .Values.kinds -}}
    true
  {{- end -}}
{{- end -}}

{{/* muster.policyVersion gives the newest API version in which the cluster has MutatingAdmissionPolicy. */}}
{{- define "muster.policyVersion" -}}
  {{- $newest := "" -}}
  {{- range list "v1alpha1" "v1beta1" "v1" -}}
    {{- $version := print "admissionregistration.k8s.io/" . -}}
    {{- if $.Capabilities.APIVersions.Has (print $version "/MutatingAdmissionPolicy") -}}
      {{- $newest = $version -}}
    {{- end -}}
  {{- end -}}
  {{- $newest -}}
{{- end -}}
