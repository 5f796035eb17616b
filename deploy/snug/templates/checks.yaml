{{- /* What values.schema.json cannot say in words that name the remedy. */}}
{{- $v := .Values }}
{{- $config := ternary (toString $v.config | fromYaml) ($v.config | default dict) (kindIs "string" $v.config) }}

{{- if not (or $v.actuator.enabled $v.pullRequests.enabled) }}
{{- fail "there is nothing to install: set actuator.enabled or pullRequests.enabled" }}
{{- end }}
{{- if and $v.config $v.existingConfigMap }}
{{- fail "config and existingConfigMap are both set: keep one" }}
{{- end }}
{{- if $config.Error }}
{{- fail (printf "config is not the text of a .snug.yaml (to name a file, use --set-file config=FILE): %s" $config.Error) }}
{{- end }}
{{- range $key, $url := dict "prometheus.url" $v.prometheus.url "pullRequests.repo" $v.pullRequests.repo "pullRequests.forgeURL" $v.pullRequests.forgeURL }}
{{- if regexMatch "^(?i)https?://[^/]*@" $url }}
{{- fail (printf "%s holds a login, which everyone who can read pods would see: name a Secret under token instead" $key) }}
{{- end }}
{{- end }}

{{- if $v.actuator.enabled }}
{{- if not (or $v.prometheus.url $v.existingConfigMap $config.prometheus $config.clusters $v.actuator.extraArgs) }}
{{- fail "the actuator has no usage to read: set prometheus.url" }}
{{- end }}
{{- if and $config.clusters (not (hasKey $config.clusters $v.actuator.cluster)) }}
{{- fail (printf "set actuator.cluster to this cluster's name in the configuration: one of %s" (keys $config.clusters | sortAlpha | join ", ")) }}
{{- end }}
{{- else }}
{{- range list "webhook" "serviceMonitor" "prometheusRule" }}
{{- if (get $v .).enabled }}
{{- fail (printf "%s.enabled needs actuator.enabled" .) }}
{{- end }}
{{- end }}
{{- end }}

{{- with $v.webhook }}
{{- if and .enabled (eq .certManager.enabled (ne .existingSecret "")) }}
{{- fail "the webhook needs one certificate: set either webhook.certManager.enabled or webhook.existingSecret" }}
{{- end }}
{{- if contains "PRIVATE KEY" .caBundle }}
{{- fail "webhook.caBundle holds a private key: give only the CA's certificate" }}
{{- end }}
{{- if and .enabled .existingSecret (not (contains "-----BEGIN CERTIFICATE-----" .caBundle)) }}
{{- fail "webhook.existingSecret needs its CA in PEM: use --set-file webhook.caBundle=ca.crt" }}
{{- end }}
{{- end }}

{{- with $v.pullRequests }}
{{- if and .enabled (not .repo) }}
{{- fail "set pullRequests.repo to the address of your GitOps repository" }}
{{- end }}
{{- if and .token .app }}
{{- fail "pullRequests.token and pullRequests.app are both set: keep one" }}
{{- end }}
{{- if and .enabled (not (or .token .app .env .envFrom .dryRun)) }}
{{- fail "the CronJob cannot sign in: set pullRequests.token to {name: SECRET, key: KEY}, or set pullRequests.app" }}
{{- end }}
{{- end }}
