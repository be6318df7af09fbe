# Only signed builds of main reach production. A chart or a commit of configuration could
# bring in other images, so this lets through releases of images alone. Give it the key with:
#
#   kubectl create secret generic release-keys -n team-a --from-file=cosign.pub
apiVersion: sluice.dev/v1alpha1
kind: PolicyGate
metadata:
  name: signed-main
  namespace: team-a
spec:
  verify:
    secretRef: {name: release-keys}
  expression: >-
    bundle.type == "image" && bundle.images.all(i, i.attestations.exists(a,
      a.predicateType == "https://slsa.dev/provenance/v1" &&
      a.predicate.buildDefinition.externalParameters.workflow.ref == "refs/heads/main"))
  message: Only images that were built from main may pass
  exemptRollbacks: true
  appliesTo:
    environments: ["prod*"]
