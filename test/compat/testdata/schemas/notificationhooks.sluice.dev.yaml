apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: notificationhooks.sluice.dev
spec:
  group: sluice.dev
  names:
    categories:
    - sluice
    kind: NotificationHook
    listKind: NotificationHookList
    plural: notificationhooks
    singular: notificationhook
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              events:
                items:
                  enum:
                  - Bundle.Verified
                  - Bundle.Failed
                  - PolicyGate.Blocked
                  - PromotionStep.Failed
                  - Rollback.Started
                  - Approval.Needed
                  - Environment.Verified
                  - Promotion.Stalled
                  - Environment.ChangedOutside
                  type: string
                maxItems: 16
                type: array
                x-kubernetes-list-type: set
              format:
                default: json
                enum:
                - json
                - slack
                - teams
                type: string
              pipelineSelector:
                properties:
                  matchExpressions:
                    items:
                      properties:
                        key:
                          type: string
                        operator:
                          type: string
                        values:
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              webhook:
                properties:
                  secretRef:
                    properties:
                      name:
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                  url:
                    maxLength: 2048
                    type: string
                    x-kubernetes-validations:
                    - message: must be an http:// or https:// URL with no user; put
                        a secret URL in the Secret that secretRef names
                      rule: self.matches('^https?://[^/@?# ]+([/?][^ ]*)?$')
                type: object
                x-kubernetes-validations:
                - message: needs url or secretRef
                  rule: has(self.url) || has(self.secretRef)
            required:
            - webhook
            type: object
          status:
            properties:
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              delivered:
                format: int64
                type: integer
              events:
                items:
                  enum:
                  - Bundle.Verified
                  - Bundle.Failed
                  - PolicyGate.Blocked
                  - PromotionStep.Failed
                  - Rollback.Started
                  - Approval.Needed
                  - Environment.Verified
                  - Promotion.Stalled
                  - Environment.ChangedOutside
                  type: string
                type: array
              observedGeneration:
                format: int64
                type: integer
              pending:
                items:
                  properties:
                    artifacts:
                      items:
                        properties:
                          digest:
                            type: string
                          kind:
                            type: string
                          name:
                            type: string
                          version:
                            type: string
                        required:
                        - kind
                        type: object
                      type: array
                    bundle:
                      type: string
                    changes:
                      items:
                        properties:
                          commits:
                            items:
                              properties:
                                author:
                                  type: string
                                cut:
                                  type: boolean
                                sha:
                                  type: string
                                subject:
                                  type: string
                              required:
                              - sha
                              type: object
                            type: array
                          dropped:
                            items:
                              properties:
                                author:
                                  type: string
                                cut:
                                  type: boolean
                                sha:
                                  type: string
                                subject:
                                  type: string
                              required:
                              - sha
                              type: object
                            type: array
                          first:
                            type: boolean
                          from:
                            type: string
                          images:
                            items:
                              type: string
                            type: array
                          moreCommits:
                            format: int32
                            type: integer
                          moreDropped:
                            format: int32
                            type: integer
                          to:
                            type: string
                          unknown:
                            type: string
                          url:
                            type: string
                        type: object
                      type: array
                    commit:
                      type: string
                    environment:
                      type: string
                    event:
                      enum:
                      - Bundle.Verified
                      - Bundle.Failed
                      - PolicyGate.Blocked
                      - PromotionStep.Failed
                      - Rollback.Started
                      - Approval.Needed
                      - Environment.Verified
                      - Promotion.Stalled
                      - Environment.ChangedOutside
                      type: string
                    gate:
                      type: string
                    id:
                      type: string
                    message:
                      type: string
                    namespace:
                      type: string
                    pipeline:
                      type: string
                    prURL:
                      type: string
                    previousVersion:
                      type: string
                    reason:
                      type: string
                    rollbackOf:
                      type: string
                    timestamp:
                      format: date-time
                      type: string
                    url:
                      type: string
                    version:
                      type: string
                  required:
                  - bundle
                  - event
                  - id
                  - namespace
                  - pipeline
                  - timestamp
                  type: object
                type: array
              seen:
                format: byte
                type: string
              signingSecret:
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
