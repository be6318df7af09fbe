apiVersion: kardinal.io/v1alpha1
kind: Pipeline
metadata: {name: shop, namespace: team-a, resourceVersion: "7"}
spec:
  git:
    repoURL: https://github.com/example/deploy
    credentialsSecretRef: {name: git, namespace: shared}
  policyNamespaces: [more]
  environments:
  - name: test
  - name: uat
    health: {labelSelector: {app: shop}, timeout: soon}
    update: {strategy: argocd, argocd: {application: shop, imageKey: web.tag}}
  - name: canary
    delivery: {delegate: argoRollouts}
  - name: prod
    approval: click
    health: {type: argocd, resource: {name: unused}}
status: {phase: Ready}
---
apiVersion: v1
kind: List
items:
- apiVersion: kardinal.io/v1alpha1
  kind: PolicyGate
  metadata:
    name: weekdays
    labels: {kardinal.io/scope: org, kardinal.io/applies-to: "uat, prod"}
  spec: {expression: '!schedule.isWeekend || bundle.intent.target == "uat"', skipPermission: true}
- apiVersion: kardinal.io/v1alpha1
  kind: PolicyGate
  metadata: {name: unlabelled, namespace: team-a}
  spec: {expression: "true", approval: {required: 2}}
- apiVersion: kardinal.io/v1alpha1
  kind: PolicyGate
  metadata:
    name: may-skip
    labels: {kardinal.io/type: skip-permission, kardinal.io/applies-to: uat}
  spec: {expression: "true"}
---
apiVersion: kardinal.io/v1alpha1
kind: Bundle
metadata: {name: shop-1, namespace: team-a}
spec:
  pipelineRef: {name: shop}
  artifacts:
    images: [{name: shop, reference: "registry.example/shop:1.10"}]
  intent: {target: uat, skip: [test]}
---
apiVersion: kardinal.io/v1alpha1
kind: NotificationHook
metadata: {name: chat, namespace: team-a}
spec:
  webhook: {url: "https://chat.example/hook", authorizationHeader: Bearer hunter2}
  events: [Bundle.RollbackStarted, Bundle.Superseded]
  format: teams
  pipelineSelector: shop
---
apiVersion: kardinal.io/v1alpha1
kind: MetricCheck
metadata: {name: errors}
spec: {prometheusURL: "https://prometheus.example", query: up, threshold: {value: 1, operator: gte}}
---
apiVersion: kardinal.io/v1alpha1
kind: MetricCheck
metadata: {name: elsewhere}
spec: {provider: datadog, query: up, threshold: {value: 1, operator: gte}}
---
apiVersion: kardinal.io/v1alpha1
kind: ChangeWindow
metadata: {name: freeze, namespace: platform-policies}
spec: {type: blackout, start: 2030-12-20T00:00:00Z, end: 2031-01-02T00:00:00Z}
---
apiVersion: kardinal.io/v1alpha1
kind: ScheduleClock
metadata: {name: clock}
---
apiVersion: kardinal.io/v1alpha1
kind: RollbackPolicy
metadata: {name: prod, namespace: team-a}
spec: {pipelineName: shop, environment: prod, bundleRef: shop-1}
---
apiVersion: kardinal.io/v1alpha1
kind: Subscription
metadata: {name: shop, namespace: team-a}
spec: {type: image, pipelineRef: shop, image: {registry: registry.example/shop}}
---
apiVersion: kardinal.io/v1alpha1
kind: AuditEvent
metadata: {name: old}
