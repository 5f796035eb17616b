{{/* What the pods of the actuator and of the CronJob share. */}}

{{/* (list $ COMPONENT VALUES-OF-THE-COMPONENT) */}}
{{- define "snug.podMetadata" -}}
labels:
  {{- merge (include "snug.labels" (initial .) | fromYaml) (last .).podLabels | toYaml | nindent 2 }}
{{- with (last .).podAnnotations }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* (list $ VALUES-OF-THE-COMPONENT) */}}
{{- define "snug.pod" -}}
{{- $all := (first .).Values }}
{{- $own := last . -}}
enableServiceLinks: false
securityContext:
  {{- toYaml $all.podSecurityContext | nindent 2 }}
nodeSelector:
  {{- merge (dict) $own.nodeSelector (dict "kubernetes.io/os" "linux") | toYaml | nindent 2 }}
{{- range $key, $value := merge (pick $own "tolerations" "affinity" "priorityClassName") (pick $all "imagePullSecrets") }}
{{- if $value }}
{{ dict $key $value | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{/* (list $ VALUES-OF-THE-COMPONENT) */}}
{{- define "snug.container" -}}
{{- $all := (first .).Values }}
{{- $own := last . }}
{{- $repository := required "set image.repository to where you pushed the result of `make image`" $all.image.repository -}}
name: snug
{{- if $all.image.digest }}
image: {{ printf "%s@%s" $repository $all.image.digest | quote }}
{{- else }}
image: {{ printf "%s:%s" $repository ($all.image.tag | default (first .).Chart.AppVersion) | quote }}
{{- end }}
imagePullPolicy: {{ $all.image.pullPolicy }}
securityContext:
  {{- toYaml $all.securityContext | nindent 2 }}
resources:
  {{- toYaml $own.resources | nindent 2 }}
{{- with $own.envFrom }}
envFrom:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* A variable from a Secret, if one is named: (list NAME REFERENCE). */}}
{{- define "snug.secretVariable" -}}
{{- with last . -}}
- name: {{ first $ }}
  valueFrom:
    secretKeyRef: {{ toJson . }}
{{- end }}
{{- end }}

{{/* Arguments as a YAML list. The kubelet would expand $(NAME) and $$ in them. */}}
{{- define "snug.args" -}}
{{- range . }}
- {{ replace "$" "$$" . | quote }}
{{- end }}
{{- end }}

{{/* The whole directory is mounted: a subPath would never see an update. */}}
{{- define "snug.configVolume" -}}
- name: config
  configMap:
    name: {{ .Values.existingConfigMap | default (include "snug.name" .) | quote }}
{{- end }}
