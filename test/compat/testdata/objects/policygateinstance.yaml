apiVersion: sluice.dev/v1alpha1
kind: PolicyGateInstance
metadata:
  labels:
    sluice.dev/bundle: demo-1-2-0-xzsd8
    sluice.dev/environment: prod
    sluice.dev/pipeline: demo
  name: demo-1-2-0-xzsd8-prod-cooling-off-e1fbf511
spec:
  bundle: demo-1-2-0-xzsd8
  bundleUID: 879497f6-081c-4c58-976b-c037605a0b9a
  environment: prod
  gate:
    expression: '!has(bundle.provenance.timestamp) || schedule.now - bundle.provenance.timestamp >= duration(''10s'')'
    message: a build must be ten seconds old before it enters prod
    name: cooling-off
    namespace: demo
    when: pre-deploy
  pipeline: demo
status:
  conditions:
  - lastTransitionTime: '2026-12-25T17:16:37Z'
    message: '!has(bundle.provenance.timestamp) || schedule.now - bundle.provenance.timestamp >= duration(''10s'')'
    observedGeneration: 1
    reason: GateOpen
    status: 'True'
    type: Ready
  observedGeneration: 1
  ready: true
  reason: '!has(bundle.provenance.timestamp) || schedule.now - bundle.provenance.timestamp >= duration(''10s'')'
  values:
  - name: bundle.provenance.timestamp
    value: 'null'
  - name: schedule.now
    value: timestamp("2026-12-25T17:16:37.427662097Z")
---
apiVersion: sluice.dev/v1alpha1
kind: PolicyGateInstance
metadata:
  labels:
    sluice.dev/bundle: demo-1-2-0-xzsd8
    sluice.dev/environment: prod
    sluice.dev/pipeline: demo
  name: demo-1-2-0-xzsd8-prod-year-end-d902251b
spec:
  bundle: demo-1-2-0-xzsd8
  bundleUID: 879497f6-081c-4c58-976b-c037605a0b9a
  environment: prod
  gate:
    expression: changewindow.isAllowed("year-end")
    message: 'ChangeWindow "year-end" blocks changes until 2031-01-04T08:00:00Z: Nobody is on call'
    name: year-end
    namespace: ''
    when: pre-deploy
  pipeline: demo
status:
  conditions:
  - lastTransitionTime: '2026-12-25T17:17:03Z'
    message: changewindow.isAllowed("year-end")
    observedGeneration: 1
    reason: GateOpen
    status: 'True'
    type: Ready
  observedGeneration: 1
  ready: true
  reason: changewindow.isAllowed("year-end")
  values:
  - name: changewindow.isAllowed("year-end")
    value: 'true'
---
apiVersion: sluice.dev/v1alpha1
kind: PolicyGateInstance
metadata:
  labels:
    sluice.dev/bundle: demo-1-3-0-l92n6
    sluice.dev/environment: uat
    sluice.dev/pipeline: demo
  name: demo-1-3-0-l92n6-uat-few-errors-fdeca22a
spec:
  bundle: demo-1-3-0-l92n6
  bundleUID: 654bed46-58d8-4083-9755-c0dd07857258
  environment: uat
  gate:
    expression: metrics["error-rate"].value < 0.001
    message: too many errors
    name: few-errors
    namespace: demo
    when: pre-deploy
  pipeline: demo
status:
  conditions:
  - lastTransitionTime: '2026-12-25T17:17:29Z'
    message: 'overridden by sluice-admin until 2026-12-25T18:17:29Z: the errors are a load test'
    observedGeneration: 1
    reason: GateOpen
    status: 'True'
    type: Ready
  observedGeneration: 1
  ready: true
  reason: 'overridden by sluice-admin until 2026-12-25T18:17:29Z: the errors are a load test'
  values:
  - name: metrics["error-rate"].value
    value: '0.002'
