apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: metricchecks.sluice.dev
spec:
  group: sluice.dev
  names:
    categories:
    - sluice
    kind: MetricCheck
    listKind: MetricCheckList
    plural: metricchecks
    singular: metriccheck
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
              interval:
                default: 1m
                maxLength: 32
                pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                type: string
                x-kubernetes-validations:
                - message: must be at least 1s
                  rule: duration(self) >= duration('1s')
              prometheusURL:
                maxLength: 2048
                type: string
                x-kubernetes-validations:
                - message: must be an http:// or https:// URL with no query and no
                    user; put credentials in the Secret that secretRef names
                  rule: self.matches('^https?://[^/@?# ]+(/[^?# ]*)?$')
              provider:
                default: prometheus
                enum:
                - prometheus
                type: string
              query:
                maxLength: 8192
                minLength: 1
                type: string
              secretRef:
                properties:
                  name:
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              threshold:
                properties:
                  operator:
                    enum:
                    - lt
                    - gt
                    - lte
                    - gte
                    - eq
                    type: string
                  value:
                    type: number
                required:
                - operator
                - value
                type: object
            required:
            - prometheusURL
            - query
            - threshold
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
              lastEvaluatedAt:
                format: date-time
                type: string
              observedGeneration:
                format: int64
                type: integer
              result:
                enum:
                - Pass
                - Fail
                - Unknown
                type: string
              samples:
                items:
                  properties:
                    environment:
                      type: string
                    lastEvaluatedAt:
                      format: date-time
                      type: string
                    message:
                      type: string
                    pipeline:
                      type: string
                    result:
                      enum:
                      - Pass
                      - Fail
                      - Unknown
                      type: string
                    value:
                      type: string
                    version:
                      type: string
                  required:
                  - lastEvaluatedAt
                  - result
                  type: object
                type: array
              value:
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
