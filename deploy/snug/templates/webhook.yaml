{{- /* The chart makes no certificate itself: each rendering would differ from the last, and so from the cluster. */}}
{{- if .Values.webhook.enabled }}
{{- $w := .Values.webhook }}
{{- $service := printf "%s-webhook" (include "snug.name" .) }}
apiVersion: v1
kind: Service
metadata:
  {{- include "snug.metadata" (list . "webhook" "-webhook") | nindent 2 }}
spec:
  selector:
    {{- include "snug.selector" (list . "actuator") | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: webhook, protocol: TCP}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ include "snug.globalName" . | quote }}
  labels:
    {{- include "snug.labels" (list . "webhook") | nindent 4 }}
  {{- if $w.certManager.enabled }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ $service }}
  {{- end }}
webhooks:
  - name: pods.snug-k8s.github.io
    clientConfig:
      service: {namespace: {{ quote .Release.Namespace }}, name: {{ quote $service }}, port: 443, path: /mutate-pods}
      {{- if $w.existingSecret }}
      caBundle: {{ b64enc $w.caBundle }}
      {{- end }}
    admissionReviewVersions: [v1]
    failurePolicy: Ignore
    sideEffects: None
    timeoutSeconds: 2
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: {{ list "kube-system" .Release.Namespace | uniq | toJson }}}
        {{- with .Values.actuator.namespaces }}
        - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}
        {{- end }}
    # One entry has both rules, so that snug's dry run of a resize tests the way that a new pod takes.
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods], scope: Namespaced}
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods/resize], scope: Namespaced}
    matchConditions:
      - {name: new-pods-and-probes, expression: "request.operation == 'CREATE' || request.dryRun"}
{{- if $w.certManager.enabled }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "snug.metadata" (list . "webhook" "-webhook") | nindent 2 }}
spec:
  secretName: {{ include "snug.webhookSecret" . | quote }}
  dnsNames:
    - {{ $service }}.{{ .Release.Namespace }}.svc
  issuerRef: {{ $w.certManager.issuerRef | default (dict "kind" "Issuer" "name" $service) | toJson }}
{{- if not $w.certManager.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "snug.metadata" (list . "webhook" "-webhook") | nindent 2 }}
spec:
  selfSigned: {}
{{- end }}
{{- end }}
{{- end }}
