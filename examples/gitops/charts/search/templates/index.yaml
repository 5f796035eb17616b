apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}-index
spec:
  serviceName: {{ .Release.Name }}-index
  replicas: {{ .Values.index.replicas }}
  selector:
    matchLabels:
      app: {{ .Release.Name }}-index
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}-index
    spec:
      containers:
        - name: index
          image: example.com/search/index:{{ .Chart.AppVersion }}
          {{- with .Values.index.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
