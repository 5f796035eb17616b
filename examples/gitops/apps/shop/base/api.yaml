apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
spec:
  replicas: 1
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      containers:
        - name: app
          image: example.com/shop/api:2.4.1
          ports:
            - {name: http, containerPort: 8080}
          resources:
            requests:
              cpu: "1" # a guess from launch week
              memory: 2Gi
            limits:
              memory: 3Gi
---
apiVersion: v1
kind: Service
metadata:
  name: api
spec:
  selector: {app: api}
  ports:
    - {name: http, port: 80, targetPort: http}
