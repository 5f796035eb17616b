resources:
  requests:
    cpu: 100m
    memory: 200Mi
  limits:
    memory: 256Mi
