# The API goes before its client: a release of the client that has the label
# needs-api enters an environment once the Pipeline api has verified that
# version there, or a later one. Try it with no cluster:
#
#   sluice policy test api-first.yaml --label needs-api=2.0.0 --live api/prod=1.9.3
apiVersion: sluice.dev/v1alpha1
kind: PolicyGate
metadata:
  name: api-first
  namespace: team-a
spec:
  expression: >-
    !("needs-api" in bundle.labels) ||
    semver(pipelines["api"].live[environment.name].version, true)
    .compareTo(semver(bundle.labels["needs-api"], true)) >= 0
  message: The API that this release needs is not live here yet
  exemptRollbacks: true
