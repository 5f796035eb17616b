apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-cache
spec:
  replicas: {{ .Values.cache.replicas }}
  selector:
    matchLabels:
      app: {{ .Release.Name }}-cache
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}-cache
    spec:
      containers:
        - name: cache
          image: example.com/search/cache:{{ .Chart.AppVersion }}
          {{- with .Values.cache.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
