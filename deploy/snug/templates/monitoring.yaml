{{- if .Values.actuator.enabled }}
apiVersion: v1
kind: Service
metadata:
  {{- include "snug.metadata" (list . "metrics" "-metrics") | nindent 2 }}
spec:
  selector:
    {{- include "snug.selector" (list . "actuator") | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics, protocol: TCP}
{{- end }}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "snug.name" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (dict) .Values.serviceMonitor.labels (include "snug.labels" (list . "metrics") | fromYaml) | toYaml | nindent 4 }}
spec:
  # So the job is "snug", whatever the release is called.
  jobLabel: app.kubernetes.io/name
  # Not by instance: a GitOps tool may put its own value in that label of the Service.
  selector:
    matchLabels:
      app.kubernetes.io/name: snug
      app.kubernetes.io/component: metrics
  endpoints:
    - port: metrics
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "snug.name" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (dict) .Values.prometheusRule.labels (include "snug.labels" (list . "metrics") | fromYaml) | toYaml | nindent 4 }}
spec:
  {{- .Files.Get "alerts.yaml" | nindent 2 }}
{{- end }}
