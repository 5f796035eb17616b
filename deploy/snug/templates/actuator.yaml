{{- if .Values.actuator.enabled }}
{{- $a := .Values.actuator }}
{{- $webhook := .Values.webhook.enabled }}
{{- $args := list "actuate" "--config=/etc/snug/config/.snug.yaml" (print "--state-namespace=" (include "snug.stateNamespace" .)) }}
{{- $args = concat $args (list "--metrics-address=:8080" "--health-address=:8081" (print "--log-format=" $a.logFormat)) }}
{{- $args = append $args (ternary "--dry-run" "--leader-elect" $a.dryRun) }}
{{- range $flag, $value := dict "namespace" (join "," $a.namespaces) "cluster" $a.cluster "prometheus" .Values.prometheus.url }}
{{- if $value }}
{{- $args = append $args (printf "--%s=%s" $flag $value) }}
{{- end }}
{{- end }}
{{- if $webhook }}
{{- $args = concat $args (list "--webhook-address=:9443" "--webhook-cert-dir=/etc/snug/tls") }}
{{- end }}
{{- /* GOMEMLIMIT is the container's limit, unless the user may have set it. Ours would win over one in envFrom. */}}
{{- $followLimit := not $a.envFrom }}
{{- range $a.env }}
{{- $followLimit = and $followLimit (ne (toString .name) "GOMEMLIMIT") }}
{{- end }}
{{- /* The usage of a large cluster is kept in a temporary file. */}}
{{- $tmp := true }}
{{- range $a.volumeMounts }}
{{- $tmp = and $tmp (ne (clean (toString .mountPath)) "/tmp") }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "snug.metadata" (list . "actuator" "") | nindent 2 }}
spec:
  replicas: {{ int $a.replicas }}
  selector:
    matchLabels:
      {{- include "snug.selector" (list . "actuator") | nindent 6 }}
  template:
    metadata:
      {{- include "snug.podMetadata" (list . "actuator" $a) | nindent 6 }}
    spec:
      serviceAccountName: {{ include "snug.name" . | quote }}
      {{- include "snug.pod" (list . $a) | nindent 6 }}
      containers:
        - {{ include "snug.container" (list . $a) | indent 10 | trim }}
          args:
            {{- include "snug.args" (concat $args $a.extraArgs) | trim | nindent 12 }}
          {{- if or .Values.prometheus.token $a.env $followLimit }}
          env:
            {{- if $followLimit }}
            - name: GOMEMLIMIT
              valueFrom:
                resourceFieldRef: {containerName: snug, resource: limits.memory, divisor: "1"}
            {{- end }}
            {{- include "snug.secretVariable" (list "SNUG_PROMETHEUS_TOKEN" .Values.prometheus.token) | nindent 12 }}
            {{- with $a.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- end }}
          ports:
            - {name: metrics, containerPort: 8080, protocol: TCP}
            - {name: health, containerPort: 8081, protocol: TCP}
            {{- if $webhook }}
            - {name: webhook, containerPort: 9443, protocol: TCP}
            {{- end }}
          # Five minutes, for a slow API server.
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            timeoutSeconds: 5
          volumeMounts:
            - {name: config, mountPath: /etc/snug/config, readOnly: true}
            {{- if $webhook }}
            - {name: tls, mountPath: /etc/snug/tls, readOnly: true}
            {{- end }}
            {{- if $tmp }}
            - {name: snug-tmp, mountPath: /tmp}
            {{- end }}
            {{- with $a.volumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        {{- include "snug.configVolume" . | nindent 8 }}
        {{- if $webhook }}
        - name: tls
          secret:
            secretName: {{ include "snug.webhookSecret" . | quote }}
        {{- end }}
        {{- if $tmp }}
        - {name: snug-tmp, emptyDir: {}}
        {{- end }}
        {{- with $a.volumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- if gt (int $a.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "snug.metadata" (list . "actuator" "") | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "snug.selector" (list . "actuator") | nindent 6 }}
{{- end }}
{{- end }}
