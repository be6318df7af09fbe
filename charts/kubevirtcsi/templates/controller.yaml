{{- if .Values.cluster }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ .Release.Name }}
rules:
- {apiGroups: [cdi.kubevirt.io], resources: [datavolumes], verbs: [get, create, delete]}
- {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get]}
- {apiGroups: [kubevirt.io], resources: [virtualmachines, virtualmachineinstances], verbs: [get, list]}
- apiGroups: [subresources.kubevirt.io]
  resources: [virtualmachines/addvolume, virtualmachines/removevolume, virtualmachineinstances/removevolume]
  verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ .Release.Name }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name }} }
subjects:
- {kind: ServiceAccount, name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }} }
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: {{ .Release.Name }}
spec:
  hard:
    requests.storage: {{ .Values.quota | quote }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  # There is no election, so two must not run at once.
  strategy: {type: Recreate}
  selector:
    matchLabels:
      app.kubernetes.io/instance: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: {{ .Release.Name }}
        sluice.dev/role: add-on
    spec:
      serviceAccountName: {{ .Release.Name }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: driver
        image: {{ .Values.image | quote }}
        args:
        - --endpoint=unix:///csi/csi.sock
        - --run-node-service=false
        - --infra-cluster-namespace={{ .Release.Namespace }}
        - --infra-cluster-labels=sluice.dev/cluster={{ .Values.cluster }}
        - --tenant-cluster-kubeconfig=/cluster/value
        env:
        # A StorageClass that a tenant writes could otherwise name any of the management cluster's.
        - {name: INFRA_STORAGE_CLASS_ENFORCEMENT, value: "allowDefault: true"}
        {{- include "kubevirt-csi.container" . | nindent 8 }}
      - name: provisioner
        image: {{ .Values.provisionerImage | quote }}
        args: [--csi-address=/csi/csi.sock, --kubeconfig=/cluster/value, --timeout=3m, --default-fstype=ext4]
        {{- include "kubevirt-csi.container" . | nindent 8 }}
      - name: attacher
        image: {{ .Values.attacherImage | quote }}
        args: [--csi-address=/csi/csi.sock, --kubeconfig=/cluster/value, --timeout=3m]
        {{- include "kubevirt-csi.container" . | nindent 8 }}
      volumes:
      - {name: socket, emptyDir: {}}
      # Sluice keeps a token here, whose rights are in access.yaml.
      - {name: cluster, secret: {secretName: sluice-volumes}}
{{- end }}
