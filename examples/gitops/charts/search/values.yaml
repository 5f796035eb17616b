index:
  replicas: 1
  resources:
    requests:
      cpu: 100m
      memory: 256Mi

cache:
  replicas: 1
  resources: {}
