# No claim or namespace is deleted, by a rollback either. To let one go, use
# `sluice override`. Try it with no cluster:
#
#   echo 'objects: [{kind: Namespace, name: shop, action: delete}]' > change.yaml
#   sluice policy test keep-data.yaml --change change.yaml
apiVersion: sluice.dev/v1alpha1
kind: PolicyGate
metadata:
  name: keep-data
  namespace: team-a
spec:
  expression: >-
    !change.objects.exists(o, o.action == "delete" &&
    o.kind in ["PersistentVolumeClaim", "Namespace"])
  message: This release deletes a volume claim or a namespace
  appliesTo:
    environments: ["prod*"]
