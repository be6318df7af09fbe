apiVersion: sluice.dev/v1alpha1
kind: ComponentProfile
metadata:
  labels:
    app.kubernetes.io/name: sluice
  name: ssh-nodes
spec:
  components:
  - chart: builtin:kpssh
    dependsOn:
    - cilium
    name: kpssh
    namespace: kpssh-system
  include:
  - minimal
