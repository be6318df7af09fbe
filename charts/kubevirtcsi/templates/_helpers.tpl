{{/* What the controller's containers have in common. */}}
{{- define "kubevirt-csi.container" -}}
resources:
  requests: {cpu: 10m, memory: 32Mi}
  limits: {memory: 256Mi}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
volumeMounts:
- {name: socket, mountPath: /csi}
- {name: cluster, mountPath: /cluster, readOnly: true}
{{- end }}
