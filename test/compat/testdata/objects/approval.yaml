apiVersion: sluice.dev/v1alpha1
kind: Approval
metadata:
  labels:
    sluice.dev/environment: prod
    sluice.dev/pipeline: demo
  name: demo-approve-prod-695vm
spec:
  bundle: demo-1-2-0-xzsd8
  bundleUID: 879497f6-081c-4c58-976b-c037605a0b9a
  createdBy: sluice-admin
  environment: prod
  pipeline: demo
