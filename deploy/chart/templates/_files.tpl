{{/* muster.file gives the text of a file in files/. It takes (list $ PATH). */}}
{{- define "muster.file" -}}
  {{- $path := print "files/" (last .) -}}
  {{- $lost := printf "the chart lacks %s; copy the chart with what its symbolic links lead to" $path -}}
  {{- (first .).Files.Get $path | required $lost -}}
{{- end -}}

{{/* muster.read gives the objects of a folder in files/, as a JSON list. It takes (list $ FOLDER). */}}
{{- define "muster.read" -}}
  {{- $root := first . -}}
  {{- $folder := print (last .) "/" -}}
  {{- $objects := list -}}
  {{- range (include "muster.file" (list $root (print $folder "kustomization.yaml")) | fromYaml).resources -}}
    {{- range include "muster.file" (list $root (print $folder .)) | splitList "\n---\n" -}}
      {{- $objects = append $objects (fromYaml .) -}}
    {{- end -}}
  {{- end -}}
  {{- toJson $objects -}}
{{- end -}}

{{/* muster.print prints an object as a YAML document. */}}
{{- define "muster.print" -}}
  {{- printf "\n---\n%s\n" (toYaml .) -}}
{{- end -}}

{{/* muster.overlay merges the entries of a map that are not empty into an object. It takes (list OBJECT MAP). */}}
{{- define "muster.overlay" -}}
  {{- $object := first . -}}
  {{- range $key, $value := last . -}}
    {{- if $value -}}
      {{- $_ := mergeOverwrite $object (dict $key $value) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
