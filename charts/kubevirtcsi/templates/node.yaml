{{- if not .Values.cluster }}
{{- $mark := "storageclass.kubernetes.io/is-default-class" }}
{{- $default := true }}
{{- range (lookup "storage.k8s.io/v1" "StorageClass" "" "").items }}
{{- if and (ne .metadata.name "kubevirt") (eq (dig "annotations" $mark "" .metadata) "true") }}
{{- $default = false }}
{{- end }}
{{- end }}
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: kubevirt
  annotations:
    # A cluster that has a default of its own keeps it.
    {{ $mark }}: {{ $default | quote }}
provisioner: csi.kubevirt.io
parameters: {bus: scsi}
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata:
  name: csi.kubevirt.io
spec:
  attachRequired: true
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}
---
# Every node holds this credential, so it can only tell the driver which VM it is on.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}
rules:
- {apiGroups: [""], resources: [nodes], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ .Release.Name }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ .Release.Name }} }
subjects:
- {kind: ServiceAccount, name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }} }
---
# sluice:ignore privileged-container the driver mounts disks for the kubelet
# sluice:ignore drop-capabilities the driver is privileged
# sluice:ignore run-as-non-root only root can make a socket in the kubelet's folders
# sluice:ignore host-path the devices and the kubelet's folders are the node's
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/instance: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: {{ .Release.Name }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      priorityClassName: system-node-critical
      # The driver exits on a node that is not one of the VMs.
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions: [{key: sluice.dev/node-group, operator: Exists}]
      tolerations: [{operator: Exists}]
      securityContext:
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: driver
        # sluice:ignore mutable-tag KubeVirt publishes no other, as docs/limits.md says
        image: {{ .Values.image | quote }}
        args: ["--endpoint=unix:///csi/csi.sock", --run-controller-service=false, "--node-name=$(NODE)"]
        env:
        - name: NODE
          valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
        securityContext: {privileged: true}
        resources:
          requests: {cpu: 10m, memory: 32Mi}
        volumeMounts:
        - {name: socket, mountPath: /csi}
        - {name: kubelet, mountPath: /var/lib/kubelet, mountPropagation: Bidirectional}
        - {name: devices, mountPath: /dev}
        - {name: udev, mountPath: /run/udev}
      - name: registrar
        image: {{ .Values.registrarImage | quote }}
        args: [--csi-address=/csi/csi.sock, --kubelet-registration-path=/var/lib/kubelet/plugins/csi.kubevirt.io/csi.sock]
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        resources:
          requests: {cpu: 5m, memory: 16Mi}
          limits: {memory: 128Mi}
        volumeMounts:
        - {name: socket, mountPath: /csi}
        - {name: registration, mountPath: /registration}
      volumes:
      - {name: socket, hostPath: {path: /var/lib/kubelet/plugins/csi.kubevirt.io, type: DirectoryOrCreate}}
      - {name: registration, hostPath: {path: /var/lib/kubelet/plugins_registry, type: Directory}}
      - {name: kubelet, hostPath: {path: /var/lib/kubelet, type: Directory}}
      - {name: devices, hostPath: {path: /dev, type: Directory}}
      - {name: udev, hostPath: {path: /run/udev}}
{{- end }}
