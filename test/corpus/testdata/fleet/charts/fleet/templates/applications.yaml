{{- range .Values.apps }}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: {{ .name }}
  namespace: argocd
spec:
  project: default
  destination: {server: "https://kubernetes.default.svc", namespace: apps}
  source:
    repoURL: https://git.example/acme/fleet
    path: charts/service
    helm:
      values: |
        {{- toYaml .values | nindent 8 }}
{{- end }}
