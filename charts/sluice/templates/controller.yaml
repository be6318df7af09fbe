{{- /* The controller is the shard with no name. */}}
{{- range $shard, $own := merge (dict "" dict) .Values.shards }}
{{- $name := empty $shard | ternary "sluice-controller" (print "sluice-shard-" $shard) }}
{{- $values := deepCopy $.Values }}
{{- range $key, $value := $own }}{{ $_ := set $values $key $value }}{{ end }}
{{- /* The controller reads the settings of sign-on when it starts. */}}
{{- with include "sluice.signOn.config" $ }}{{ $_ := set $values "podAnnotations" (merge (dict "sluice.dev/sign-on" (sha256sum .)) (default dict $values.podAnnotations)) }}{{ end }}
{{- $scheme := include "sluice.scheme" $ | upper }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: sluice-system
  labels: {{- include "sluice.selector" $name | nindent 4 }}
spec:
  replicas: {{ int $values.replicas }}
  selector:
    matchLabels: {{- include "sluice.selector" $name | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "sluice.selector" $name | fromYaml) $values.podLabels | toYaml | nindent 8 }}
      {{- with $values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: sluice-controller
      {{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $values $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels: {{- include "sluice.selector" $name | nindent 12 }}
      securityContext: {{ toJson $values.podSecurityContext }}
      containers:
      - name: controller
        image: {{ include "sluice.image" $ | quote }}
        imagePullPolicy: {{ $values.image.pullPolicy }}
        args:
        {{- include "sluice.args" $ | nindent 8 }}
        {{- with include "sluice.signOn.args" $ }}{{ trim . | nindent 8 }}{{ end }}
        {{- with $shard }}
        - --shard={{ . }}
        {{- end }}
        env: {{ include "sluice.env" $values }}
        ports:
        - {name: {{ lower $scheme }}, containerPort: 8080}
        startupProbe:
          httpGet: {path: /healthz, port: 8080, scheme: {{ $scheme }}}
          periodSeconds: 2
          failureThreshold: 90
        livenessProbe:
          httpGet: {path: /healthz, port: 8080, scheme: {{ $scheme }}}
          timeoutSeconds: 5
        readinessProbe:
          httpGet: {path: /readyz, port: 8080, scheme: {{ $scheme }}}
          periodSeconds: 5
          timeoutSeconds: 5
        resources: {{ toJson $values.resources }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
        - {name: cache, mountPath: /var/cache/sluice}
        - {name: temp, mountPath: /tmp}
        {{- if $values.tls.secretName }}
        - {name: tls, mountPath: /etc/sluice/tls, readOnly: true}
        {{- end }}
        {{- if include "sluice.signOn.config" $ }}
        - {name: sign-on, mountPath: /etc/sluice/sign-on, readOnly: true}
        {{- end }}
        {{- if ($values.privateAuthorities).configMapName }}
        - {name: authorities, mountPath: /etc/sluice/authorities, readOnly: true}
        {{- end }}
        {{- range $values.extraVolumeMounts }}
        - {{ toJson . }}
        {{- end }}
      volumes:
      - name: cache
        emptyDir: {sizeLimit: {{ $values.storage.cacheSizeLimit }}}
      - name: temp
        emptyDir: {sizeLimit: {{ $values.storage.tempSizeLimit }}}
      {{- with $values.tls.secretName }}
      - name: tls
        secret: {secretName: {{ quote . }}}
      {{- end }}
      {{- if include "sluice.signOn.config" $ }}
      - name: sign-on
        projected:
          sources:
          - configMap: {name: sluice-sign-on}
          {{- with $values.signOn.secretName }}
          - secret: {name: {{ quote . }}, items: [{key: clientSecret, path: clientSecret}]}
          {{- end }}
      {{- end }}
      {{- with ($values.privateAuthorities).configMapName }}
      - name: authorities
        configMap: {name: {{ quote . }}}
      {{- end }}
      {{- range $values.extraVolumes }}
      - {{ toJson . }}
      {{- end }}
---
# A shard's Service is there for its metrics, and stays inside the cluster.
apiVersion: v1
kind: Service
metadata:
  name: {{ empty $shard | ternary "sluice" $name }}
  namespace: sluice-system
  labels: {{- include "sluice.selector" $name | nindent 4 }}
  {{- if and (not $shard) $values.service.annotations }}
  annotations: {{ toJson $values.service.annotations }}
  {{- end }}
spec:
  type: {{ empty $shard | ternary $values.service.type "ClusterIP" }}
  selector: {{- include "sluice.selector" $name | nindent 4 }}
  ports:
  - {name: {{ lower $scheme }}, appProtocol: {{ lower $scheme }}, port: {{ int $values.service.port }}, targetPort: 8080}
{{- if gt (int $values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  namespace: sluice-system
  labels: {{- include "sluice.selector" $name | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "sluice.selector" $name | nindent 6 }}
{{- end }}
{{- end }}
