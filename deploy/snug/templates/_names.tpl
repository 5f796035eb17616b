{{/* A CronJob's name has at most 52 characters, and "-pr" takes three. */}}
{{- define "snug.name" -}}
{{- ternary .Release.Name (printf "%s-snug" .Release.Name) (contains "snug" .Release.Name) | trunc 49 | trimSuffix "-" -}}
{{- end }}

{{/* For objects outside the release's namespace, where another release may have the same name. */}}
{{- define "snug.globalName" -}}
{{ include "snug.name" . }}.{{ .Release.Namespace }}
{{- end }}

{{- define "snug.stateNamespace" -}}
{{ .Values.actuator.stateNamespace | default .Release.Namespace }}
{{- end }}

{{- define "snug.webhookSecret" -}}
{{ .Values.webhook.existingSecret | default (printf "%s-webhook" (include "snug.name" .)) }}
{{- end }}

{{/* These two take (list $ COMPONENT). */}}
{{- define "snug.selector" -}}
app.kubernetes.io/name: snug
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "snug.labels" -}}
{{ include "snug.selector" . }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{/* The metadata of an object in the release's namespace: (list $ COMPONENT SUFFIX). It ends in the labels. */}}
{{- define "snug.metadata" -}}
name: {{ print (include "snug.name" (first .)) (last .) | quote }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "snug.labels" (initial .) | nindent 2 }}
{{- end }}
