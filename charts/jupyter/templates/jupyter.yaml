apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ .Release.Name }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: {{ .Values.storage | quote }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  type: {{ .Values.serviceType | quote }}
  selector:
    app.kubernetes.io/name: jupyter
    app.kubernetes.io/instance: {{ .Release.Name }}
  ports:
  - {name: https, port: 443, targetPort: https}
---
# The server makes a token at each start, asks for it, and prints it in its log.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  # The volume can be on one node at a time.
  strategy: {type: Recreate}
  selector:
    matchLabels:
      app.kubernetes.io/name: jupyter
      app.kubernetes.io/instance: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: jupyter
        app.kubernetes.io/instance: {{ .Release.Name }}
    spec:
      automountServiceAccountToken: false
      # A Service named jupyter would set JUPYTER_PORT, which the server reads.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 100
        fsGroup: 100
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: jupyter
        image: {{ .Values.image | quote }}
        env:
        # The token must not cross the network in the clear, so the image signs a certificate of its own.
        - {name: GEN_CERT, value: "yes"}
        # The server refuses a runtime file that fsGroup has opened to the group.
        - {name: JUPYTER_RUNTIME_DIR, value: /tmp/jupyter}
        ports:
        - {name: https, containerPort: 8888}
        readinessProbe:
          httpGet: {path: /api, port: https, scheme: HTTPS}
        resources: {{ toJson .Values.resources }}
        securityContext:
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL]}
        volumeMounts:
        - {name: home, mountPath: /home/jovyan}
      volumes:
      - name: home
        persistentVolumeClaim:
          claimName: {{ .Release.Name }}
