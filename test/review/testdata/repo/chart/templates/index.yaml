apiVersion: apps/v1
kind: Deployment
metadata:
  name: index
  namespace: shop
spec:
  replicas: 3
  template:
    spec:
      containers:
        - name: app
          image: index:1
          resources:
            requests:
              cpu: {{ .Values.cpu }}
              memory: {{ .Values.memory }}
            limits:
              memory: {{ mul .Values.limitMemoryHalf 2 }}Mi
