apiVersion: sluice.dev/v1alpha1
kind: PromotionAction
metadata:
  labels:
    sluice.dev/pipeline: demo
  name: demo-pause-qn2nm
spec:
  action: pause
  createdBy: sluice-admin
  pipeline: demo
