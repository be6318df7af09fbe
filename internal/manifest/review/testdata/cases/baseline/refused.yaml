# One of each refusal that had a check of its own when baseline.json was saved. Do not save that again.
apiVersion: apps/v1
kind: Deployment
metadata: {name: Web, labels: {team: "a b"}}
spec:
  replicas: two
  minReadySeconds: 700
  strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 0}}
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: web}}
    spec:
      restartPolicy: Never
      containers:
      - name: app
        image: registry.example/web:1.4.0
        imagePullPolcy: Always
        volumeMounts: [{name: data, mountPath: /data}]
        resources: {requests: {cpu: 2}, limits: {cpu: 1}}
      - name: app
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: stuck}
spec:
  progressDeadlineSeconds: 5
  minReadySeconds: 10
  strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 0%}}
  template:
    spec: {containers: [{name: app, image: "registry.example/web:1.4.0"}]}
---
apiVersion: v1
kind: Service
metadata: {name: web.shop}
spec: {ports: [{port: 80}, {name: a, port: 81}, {name: a, port: 82}]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly}
spec:
  schedule: daily
  jobTemplate: {spec: {template: {spec: {containers: [{name: app, image: "registry.example/web:1.4.0"}]}}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {minAvailable: 1, maxUnavailable: 1}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec: {minReplicas: 3, maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: stuck}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: web}
---
apiVersion: v1
kind: Ingress
metadata: {name: web}
