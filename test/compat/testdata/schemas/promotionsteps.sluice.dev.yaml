apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: promotionsteps.sluice.dev
spec:
  group: sluice.dev
  names:
    categories:
    - sluice
    kind: PromotionStep
    listKind: PromotionStepList
    plural: promotionsteps
    singular: promotionstep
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
              bundle:
                type: string
              bundleUID:
                type: string
              environment:
                type: string
              pipeline:
                type: string
            required:
            - bundle
            - bundleUID
            - environment
            - pipeline
            type: object
            x-kubernetes-map-type: atomic
            x-kubernetes-validations:
            - message: a PromotionStep's spec cannot be changed
              rule: self == oldSelf
          status:
            default:
              phase: Pending
            properties:
              apply:
                properties:
                  done:
                    type: boolean
                  objects:
                    type: string
                  revision:
                    format: int32
                    type: integer
                  run:
                    type: string
                  subject:
                    type: string
                required:
                - revision
                - run
                type: object
              attempt:
                format: int32
                type: integer
              bake:
                properties:
                  attempt:
                    format: int32
                    type: integer
                  failures:
                    format: int32
                    type: integer
                  healthySince:
                    format: date-time
                    type: string
                  lastFailure:
                    format: date-time
                    type: string
                  replicas:
                    additionalProperties:
                      format: int32
                      type: integer
                    type: object
                  resets:
                    format: int32
                    type: integer
                  unknownSince:
                    format: date-time
                    type: string
                  unsettledSince:
                    format: date-time
                    type: string
                type: object
              branch:
                type: string
              bypassed:
                items:
                  type: string
                type: array
              change:
                properties:
                  commits:
                    properties:
                      sources:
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
                    type: object
                  rendered:
                    properties:
                      more:
                        format: int32
                        type: integer
                      objects:
                        items:
                          properties:
                            action:
                              enum:
                              - create
                              - update
                              - delete
                              type: string
                            fields:
                              items:
                                type: string
                              type: array
                            kind:
                              type: string
                            more:
                              format: int32
                              type: integer
                            name:
                              type: string
                            namespace:
                              type: string
                          required:
                          - action
                          - kind
                          - name
                          type: object
                        type: array
                      onlyImages:
                        type: boolean
                      unknown:
                        type: string
                    type: object
                  review:
                    properties:
                      findings:
                        items:
                          properties:
                            check:
                              type: string
                            file:
                              type: string
                            line:
                              format: int32
                              type: integer
                            message:
                              type: string
                            severity:
                              type: string
                          required:
                          - check
                          - file
                          - message
                          - severity
                          type: object
                        type: array
                      more:
                        format: int32
                        type: integer
                      unknown:
                        type: string
                    type: object
                type: object
              charts:
                items:
                  type: string
                type: array
              check:
                properties:
                  asked:
                    additionalProperties:
                      format: date-time
                      type: string
                    type: object
                  deliveredAt:
                    format: date-time
                    type: string
                  unchecked:
                    type: boolean
                  unknownSince:
                    format: date-time
                    type: string
                type: object
              commit:
                type: string
              completedAt:
                format: date-time
                type: string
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
              diff:
                type: string
              earlierCommit:
                type: string
              failure:
                type: string
              findings:
                items:
                  properties:
                    check:
                      type: string
                    file:
                      type: string
                    line:
                      format: int32
                      type: integer
                    message:
                      type: string
                    severity:
                      type: string
                  required:
                  - check
                  - file
                  - message
                  - severity
                  type: object
                type: array
              handled:
                items:
                  type: string
                type: array
              hooks:
                items:
                  properties:
                    apiVersion:
                      type: string
                    event:
                      type: string
                    failure:
                      type: string
                    images:
                      items:
                        type: string
                      type: array
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    startedAt:
                      format: date-time
                      type: string
                    succeeded:
                      type: boolean
                    weight:
                      format: int64
                      type: integer
                  required:
                  - apiVersion
                  - event
                  - kind
                  - name
                  type: object
                type: array
              images:
                items:
                  type: string
                type: array
              inventory:
                items:
                  properties:
                    apiVersion:
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                  required:
                  - apiVersion
                  - kind
                  - name
                  type: object
                type: array
              observedGeneration:
                format: int64
                type: integer
              outputs:
                additionalProperties:
                  type: string
                type: object
              overtaken:
                items:
                  type: string
                type: array
              paths:
                items:
                  type: string
                type: array
              phase:
                enum:
                - Pending
                - Promoting
                - WaitingForMerge
                - HealthChecking
                - Verified
                - Failed
                - Superseded
                type: string
              plan:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              proof:
                properties:
                  message:
                    type: string
                  proved:
                    type: boolean
                required:
                - proved
                type: object
              pullRequest:
                properties:
                  base:
                    type: string
                  branch:
                    type: string
                  commit:
                    type: string
                  mergedBy:
                    type: string
                  number:
                    format: int64
                    type: integer
                  published:
                    type: string
                  queued:
                    type: string
                  url:
                    type: string
                required:
                - base
                - branch
                type: object
              restores:
                type: string
              shared:
                properties:
                  commit:
                    type: string
                  except:
                    items:
                      type: string
                    type: array
                required:
                - commit
                type: object
              sourceCommit:
                type: string
              startedAt:
                format: date-time
                type: string
              steps:
                items:
                  properties:
                    completedAt:
                      format: date-time
                      type: string
                    message:
                      type: string
                    name:
                      type: string
                    output:
                      type: string
                    startedAt:
                      format: date-time
                      type: string
                    state:
                      enum:
                      - Pending
                      - Running
                      - Succeeded
                      - Failed
                      type: string
                  required:
                  - name
                  - state
                  type: object
                type: array
              turn:
                format: int64
                type: integer
              workloads:
                items:
                  properties:
                    apiVersion:
                      type: string
                    images:
                      items:
                        type: string
                      type: array
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                  required:
                  - apiVersion
                  - kind
                  - name
                  type: object
                type: array
            type: object
            x-kubernetes-map-type: atomic
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .spec.pipeline
    served: true
    storage: true
    subresources: {}
