apiVersion: apps/v1
kind: Deployment
metadata:
  name: APP
  namespace: TEAM
  labels:
    app.kubernetes.io/name: APP
    app.kubernetes.io/part-of: TEAM
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: APP
  template:
    metadata:
      labels:
        app.kubernetes.io/name: APP
        app.kubernetes.io/part-of: TEAM
    spec:
      containers:
      - name: app
        image: registry.example/TEAM/APP:1.4.0
        ports:
        - name: http
          containerPort: 8080
        env:
        - name: LOG_LEVEL
          value: info
        - name: QUEUE_URL
          valueFrom:
            configMapKeyRef:
              name: APP
              key: queue
        readinessProbe:
          httpGet:
            path: /ready
            port: http
        resources:
          requests:
            cpu: 100m
            memory: 128Mi
          limits:
            memory: 256Mi
---
apiVersion: v1
kind: Service
metadata:
  name: APP
  namespace: TEAM
spec:
  selector:
    app.kubernetes.io/name: APP
  ports:
  - name: http
    port: 80
    targetPort: http
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: APP
  namespace: TEAM
data:
  queue: amqp://queue.TEAM.svc/APP
