namespace: prod
resources:
  - ../base
