# Only images flow unattended. Any other change waits until someone runs
# `sluice approve`, or approves its pull request.
apiVersion: sluice.dev/v1alpha1
kind: PolicyGate
metadata:
  name: only-images
  namespace: team-a
spec:
  expression: change.onlyImages || bundle.pr[environment.name].isApproved
  message: More than images change, so someone has to approve
  exemptRollbacks: true
  appliesTo:
    environments: ["prod*"]
