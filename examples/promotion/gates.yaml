# Try them with no cluster:
#
#   sluice policy test gates.yaml --at "Tuesday 11:00" --soak 45m
#
# A team's own gate guards the Pipelines of its namespace.
apiVersion: sluice.dev/v1alpha1
kind: PolicyGate
metadata:
  name: weekdays
  namespace: team-a
spec:
  expression: '!schedule.isWeekend || "hotfix" in bundle.labels'
  message: Only hotfixes go to production at the weekend
  timezone: Europe/Berlin
  exemptRollbacks: true
  appliesTo:
    environments: ["prod*"]
---
# An organisation's gate guards every Pipeline that writes these folders,
# whatever its environments are called.
apiVersion: sluice.dev/v1alpha1
kind: PolicyGate
metadata:
  name: soak
  namespace: platform-policies
spec:
  expression: bundle.upstreamSoakMinutes >= 30
  message: A release must be verified upstream for 30 minutes
  exemptRollbacks: true
  appliesTo:
    targets:
    - {repo: "https://git.example.com/*/deploy", path: "environments/prod*"}
