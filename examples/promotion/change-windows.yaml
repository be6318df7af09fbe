# With appliesTo, a window blocks every Pipeline in the cluster, and needs no gate.
apiVersion: sluice.dev/v1alpha1
kind: ChangeWindow
metadata:
  name: stocktaking
spec:
  type: blackout
  start: "2030-06-28T16:00:00Z"
  end: "2030-07-01T06:00:00Z"
  reason: The warehouses count their stock
  appliesTo: {environments: ["prod*"]}
---
# Without it, a window counts only where a gate asks for it.
apiVersion: sluice.dev/v1alpha1
kind: ChangeWindow
metadata:
  name: staffed
spec:
  type: recurring
  schedule:
    timezone: America/New_York
    allowedDays: [Mon, Tue, Wed, Thu]
    allowedHours: "08:00-16:00"
---
apiVersion: sluice.dev/v1alpha1
kind: PolicyGate
metadata:
  name: staffed
  namespace: team-a
spec:
  expression: changewindow.isAllowed("staffed")
  message: Production changes while the team is at work
  exemptRollbacks: true
  appliesTo:
    environments: ["prod*"]
