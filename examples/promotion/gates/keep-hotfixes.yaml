# No hotfix is undone: a release must have every commit that is live, or a
# cherry-pick of it. The Pipeline names the source in spec.sources, and each
# Bundle its commit in provenance.commitSHA.
apiVersion: sluice.dev/v1alpha1
kind: PolicyGate
metadata:
  name: keep-hotfixes
  namespace: team-a
spec:
  expression: size(change.droppedCommits) == 0
  message: This release lacks commits that are live; merge or cherry-pick them
  # A rollback drops commits on purpose.
  exemptRollbacks: true
  appliesTo:
    environments: ["prod*"]
