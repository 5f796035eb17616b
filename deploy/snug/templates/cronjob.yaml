{{- if .Values.pullRequests.enabled }}
{{- $p := .Values.pullRequests }}
{{- $args := list "pr" (print "--repo=" $p.repo) (print "--forge=" $p.forge) }}
{{- range $flag, $value := dict "forge-url" $p.forgeURL "prometheus" .Values.prometheus.url "dry-run" $p.dryRun "config" (ternary "/etc/snug/config/.snug.yaml" "" $p.useConfig) }}
{{- if $value }}
{{- $args = append $args (printf "--%s=%v" $flag $value) }}
{{- end }}
{{- end }}
{{- $args = concat $args $p.extraArgs }}
{{- with $p.directory }}
{{- $args = concat $args (list "--" .) }}
{{- end }}
{{- $cache := $p.cache | default dict }}
{{- $ownCache := false }}
{{- range $p.volumeMounts }}
{{- $ownCache = or $ownCache (hasPrefix "/tmp/cache" (toString .mountPath)) }}
{{- end }}
{{- $podRoot := . }}
{{- if and $cache.enabled $cache.fsGroup }}
{{- $security := merge (deepCopy (.Values.podSecurityContext | default dict)) (dict "fsGroup" (int $cache.fsGroup)) }}
{{- $podRoot = dict "Values" (set (deepCopy .Values) "podSecurityContext" $security) }}
{{- end }}
{{- if and $cache.enabled (not $cache.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "snug.metadata" (list . "pr" "-pr") | nindent 2 }}
spec:
  accessModes: [ReadWriteOnce]
  {{- with $cache.storageClassName }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ quote $cache.size }}}
---
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "snug.metadata" (list . "pr" "-pr") | nindent 2 }}
  {{- with $p.serviceAccountAnnotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
automountServiceAccountToken: false
---
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- include "snug.metadata" (list . "pr" "-pr") | nindent 2 }}
spec:
  schedule: {{ quote $p.schedule }}
  {{- with $p.timeZone }}
  timeZone: {{ quote . }}
  {{- end }}
  suspend: {{ $p.suspend }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # snug itself retries what may pass. One more run is for a lost node.
      backoffLimit: 1
      activeDeadlineSeconds: {{ int $p.activeDeadlineSeconds }}
      template:
        metadata:
          {{- include "snug.podMetadata" (list . "pr" $p) | nindent 10 }}
        spec:
          restartPolicy: Never
          serviceAccountName: {{ include "snug.name" . }}-pr
          automountServiceAccountToken: false
          {{- include "snug.pod" (list $podRoot $p) | nindent 10 }}
          containers:
            - {{ include "snug.container" (list . $p) | indent 14 | trim }}
              args:
                {{- include "snug.args" $args | trim | nindent 16 }}
              env:
                - {name: SNUG_CACHE_DIR, value: /tmp/cache}
                {{- if $cache.enabled }}
                - {name: SNUG_USAGE_CACHE_DIR, value: /var/cache/snug/usage}
                {{- else if not $ownCache }}
                - {name: SNUG_NO_CACHE, value: "true"}
                {{- end }}
                {{- include "snug.secretVariable" (list "SNUG_PROMETHEUS_TOKEN" .Values.prometheus.token) | nindent 16 }}
                {{- include "snug.secretVariable" (list "SNUG_TOKEN" $p.token) | nindent 16 }}
                {{- with $p.app }}
                {{- include "snug.secretVariable" (list "SNUG_APP_KEY" .privateKey) | nindent 16 }}
                - {name: SNUG_APP_ID, value: {{ int64 .id | quote }}}
                {{- with .installationId }}
                - {name: SNUG_APP_INSTALLATION_ID, value: {{ int64 . | quote }}}
                {{- end }}
                {{- end }}
                {{- if $p.sshSecret }}
                - {name: SNUG_SSH_KEY_FILE, value: /etc/snug/ssh/ssh-privatekey}
                - {name: SSH_KNOWN_HOSTS, value: /etc/snug/ssh/known_hosts}
                {{- end }}
                {{- with $p.env }}
                {{- toYaml . | nindent 16 }}
                {{- end }}
              volumeMounts:
                - {name: tmp, mountPath: /tmp}
                {{- if $cache.enabled }}
                - {name: snug-usage, mountPath: /var/cache/snug}
                {{- end }}
                {{- if $p.useConfig }}
                - {name: config, mountPath: /etc/snug/config, readOnly: true}
                {{- end }}
                {{- if $p.sshSecret }}
                - {name: ssh, mountPath: /etc/snug/ssh, readOnly: true}
                {{- end }}
                {{- with $p.volumeMounts }}
                {{- toYaml . | nindent 16 }}
                {{- end }}
          volumes:
            - {name: tmp, emptyDir: {}}
            {{- if $cache.enabled }}
            - name: snug-usage
              persistentVolumeClaim:
                claimName: {{ $cache.existingClaim | default (print (include "snug.name" .) "-pr") | quote }}
            {{- end }}
            {{- if $p.useConfig }}
            {{- include "snug.configVolume" . | nindent 12 }}
            {{- end }}
            {{- with $p.sshSecret }}
            - name: ssh
              secret:
                secretName: {{ quote . }}
            {{- end }}
            {{- with $p.volumes }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
{{- end }}
