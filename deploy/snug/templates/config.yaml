{{- if and (not .Values.existingConfigMap) (or .Values.actuator.enabled .Values.pullRequests.useConfig) }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "snug.metadata" (list . "config" "") | nindent 2 }}
data:
  {{- if and .Values.config (kindIs "string" .Values.config) }}
  {{- dict ".snug.yaml" .Values.config | toYaml | nindent 2 }}
  {{- else }}
  .snug.yaml: |
    {{- merge (deepCopy (.Values.config | default dict)) (dict "version" 1) | toYaml | nindent 4 }}
  {{- end }}
{{- end }}
