apiVersion: sluice.dev/v1alpha1
kind: Graph
metadata:
  labels:
    sluice.dev/bundle: demo-1-2-0-xzsd8
    sluice.dev/pipeline: demo
  name: demo-1-2-0-xzsd8
spec:
  bundle: demo-1-2-0-xzsd8
  bundleUID: 879497f6-081c-4c58-976b-c037605a0b9a
  nodes:
  - environment: test
    name: test
  - dependsOn:
    - test
    environment: uat
    name: uat
  - dependsOn:
    - uat
    environment: prod
    gate:
      expression: '!has(bundle.provenance.timestamp) || schedule.now - bundle.provenance.timestamp >= duration(''10s'')'
      message: a build must be ten seconds old before it enters prod
      name: cooling-off
      namespace: demo
      when: pre-deploy
    name: prod/demo/cooling-off
  - dependsOn:
    - uat
    environment: prod
    gate:
      expression: changewindow.isAllowed("year-end")
      message: 'ChangeWindow "year-end" blocks changes until 2031-01-04T08:00:00Z: Nobody is on call'
      name: year-end
      namespace: ''
      when: pre-deploy
    name: prod//year-end
  - dependsOn:
    - uat
    - prod/demo/cooling-off
    - prod//year-end
    environment: prod
    name: prod
  pipeline: demo
status:
  conditions:
  - lastTransitionTime: '2026-12-25T17:17:13Z'
    message: 5 of 5 nodes are ready
    observedGeneration: 2
    reason: Verified
    status: 'True'
    type: Ready
  nodes:
  - name: test
    state: Ready
  - name: uat
    state: Ready
  - name: prod/demo/cooling-off
    state: Ready
  - name: prod//year-end
    state: Ready
  - name: prod
    state: Ready
  observedGeneration: 2
