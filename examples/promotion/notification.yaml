# Tells a Slack channel what needs a person.
#
#   kubectl -n team-a create secret generic slack --from-literal=url="$SLACK_WEBHOOK_URL"
apiVersion: sluice.dev/v1alpha1
kind: NotificationHook
metadata:
  name: slack
  namespace: team-a
spec:
  webhook: {secretRef: {name: slack}}
  format: slack
  events: [PromotionStep.Failed, PolicyGate.Blocked, Rollback.Started]
