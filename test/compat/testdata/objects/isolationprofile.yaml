apiVersion: sluice.dev/v1alpha1
kind: IsolationProfile
metadata:
  labels:
    app.kubernetes.io/name: sluice
  name: cluster-meshed
spec:
  network:
    egress: scoped
    mesh: true
---
apiVersion: sluice.dev/v1alpha1
kind: IsolationProfile
metadata:
  labels:
    app.kubernetes.io/name: sluice
  name: sandbox
spec:
  managedDataplane: true
  network:
    egress: scoped
  podSecurity: restricted
  provisioners:
  - kamaji
  - local
---
apiVersion: sluice.dev/v1alpha1
kind: IsolationProfile
metadata:
  labels:
    app.kubernetes.io/name: sluice
  name: standard
spec:
  network:
    egress: open
