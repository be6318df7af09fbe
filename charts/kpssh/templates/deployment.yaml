apiVersion: apps/v1
kind: Deployment
metadata:
  name: kpssh-controller
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kpssh.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "kpssh.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "kpssh.labels" . | nindent 8 }}
    spec:
      serviceAccountName: kpssh-controller
      priorityClassName: {{ .Values.priorityClassName | quote }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity:
        # On a node of its own pool the controller would release the machine under itself.
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - {key: karpenter.dklesev.github.io/managed, operator: DoesNotExist}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: controller
        image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        command: [kpssh-controller]
        args:
        - --pool-namespace={{ include "kpssh.poolNamespace" . }}
        - --leader-election-namespace={{ .Release.Namespace }}
        - --probe-interval={{ .Values.probeInterval }}
        - --leave-deadline={{ .Values.leaveDeadline }}
        - --bind-address=0.0.0.0
        {{- range .Values.extraArgs }}
        - {{ quote . }}
        {{- end }}
        env:
        - name: MEMORY_LIMIT
          valueFrom:
            resourceFieldRef: {resource: limits.memory, divisor: "1"}
        ports:
        - {name: metrics, containerPort: 8080}
        - {name: health, containerPort: 8081}
        startupProbe:
          httpGet: {path: /healthz, port: health}
          periodSeconds: 2
          failureThreshold: 90
        livenessProbe:
          httpGet: {path: /healthz, port: health}
        readinessProbe:
          httpGet: {path: /readyz, port: health}
        resources: {{ toJson .Values.resources }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: kpssh-metrics
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kpssh.labels" . | nindent 4 }}
spec:
  selector: {{- include "kpssh.selector" . | nindent 4 }}
  ports:
  - {name: metrics, port: 8080, targetPort: metrics}
