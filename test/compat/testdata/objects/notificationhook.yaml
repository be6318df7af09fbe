apiVersion: sluice.dev/v1alpha1
kind: NotificationHook
metadata:
  name: chat
spec:
  events:
  - Bundle.Failed
  - Bundle.Verified
  - Rollback.Started
  format: slack
  webhook:
    url: https://chat.example.com/hook
status:
  conditions:
  - lastTransitionTime: '2026-12-25T17:17:03Z'
    message: listening
    observedGeneration: 1
    reason: Listening
    status: 'True'
    type: Ready
  delivered: 3
  observedGeneration: 1
  seen: Znbc2KSGFoNwSfnXsYC1Uaqw0iRseKwm4ZKKp3O1cAE=
  signingSecret: chat-signing-key
