replicas: 1
resources: {}
proxy:
  resources:
    requests: {cpu: 50m, memory: 32Mi}
