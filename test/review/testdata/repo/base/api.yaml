apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  namespace: shop
spec:
  replicas: 3
  template:
    spec:
      containers:
        - name: app
          image: api:1
          resources:
            requests:
              cpu: 250m
              memory: 512Mi # with room
            limits:
              cpu: 900m
              memory: 1Gi
