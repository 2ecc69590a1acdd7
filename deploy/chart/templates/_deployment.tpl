{{- define "muster.image" -}}
  {{- $image := .Values.image -}}
  {{- $repository := required "set image.repository to where the controller's image is" $image.repository -}}
  {{- if $image.digest -}}
    {{- printf "%s@%s" $repository $image.digest -}}
  {{- else -}}
    {{- printf "%s:%s" $repository (default .Chart.AppVersion $image.tag) -}}
  {{- end -}}
{{- end -}}

{{/* muster.configureDeployment lays the values over the Deployment. It takes (list $ DEPLOYMENT). */}}
{{- define "muster.configureDeployment" -}}
  {{- $root := first . -}}
  {{- $values := $root.Values -}}
  {{- $spec := (last .).spec -}}
  {{- $_ := set $spec "replicas" $values.replicas -}}

  {{- $annotations := default dict $values.podAnnotations | deepCopy -}}
  {{- with $values.loadTestDefaults -}}
    {{- /* The controller reads the file once, so a change has to roll its pods. */ -}}
    {{- $_ := set $annotations "muster.dev/defaults-hash" (toYaml . | sha256sum | trunc 16) -}}
  {{- end -}}
  {{- $metadata := dict "labels" $values.podLabels "annotations" $annotations -}}
  {{- include "muster.overlay" (list $spec.template.metadata $metadata) -}}

  {{- $pod := $spec.template.spec -}}
  {{- $_ := unset $pod "priorityClassName" -}}
  {{- $placement := pick $values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" -}}
  {{- include "muster.overlay" (list $pod $placement) -}}

  {{- $container := first $pod.containers -}}
  {{- $args := $container.args -}}
  {{- with $values.kinds -}}
    {{- $args = append $args (print "--kinds=" (join "," .)) -}}
  {{- end -}}
  {{- include "muster.overlay" (list $container (dict
      "image" (include "muster.image" $root)
      "imagePullPolicy" $values.image.pullPolicy
      "args" (concat $args (default list $values.extraArgs))
      "resources" $values.resources)) -}}
{{- end -}}
