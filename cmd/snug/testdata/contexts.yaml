apiVersion: v1
kind: Config
contexts:
  - {name: us, context: {cluster: us}}
  - {name: eu, context: {cluster: eu}}
