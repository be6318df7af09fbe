# A tenant installs the chart of app-definition.yaml in the cluster of cluster.yaml.
apiVersion: apps.sluice.dev/v1alpha1
kind: Cache
metadata:
  name: sessions
  namespace: team-a
spec:
  placement: dev
  values: {replicas: 3}
