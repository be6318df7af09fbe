apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: policygates.sluice.dev
spec:
  group: sluice.dev
  names:
    categories:
    - sluice
    kind: PolicyGate
    listKind: PolicyGateList
    plural: policygates
    singular: policygate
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
              appliesTo:
                properties:
                  environments:
                    items:
                      type: string
                    maxItems: 100
                    type: array
                  exceptEnvironments:
                    items:
                      type: string
                    maxItems: 100
                    type: array
                  namespaceSelector:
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
                  placements:
                    items:
                      type: string
                    maxItems: 100
                    type: array
                  targets:
                    items:
                      minProperties: 1
                      properties:
                        branch:
                          maxLength: 256
                          type: string
                        path:
                          maxLength: 256
                          type: string
                        repo:
                          maxLength: 256
                          type: string
                      type: object
                    maxItems: 100
                    type: array
                type: object
              exemptRollbacks:
                type: boolean
              expression:
                maxLength: 4096
                minLength: 1
                type: string
              message:
                maxLength: 1024
                type: string
              recheckInterval:
                maxLength: 32
                pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                type: string
              skipPermission:
                type: boolean
              timezone:
                maxLength: 64
                type: string
              verify:
                properties:
                  keyless:
                    properties:
                      issuer:
                        maxLength: 1024
                        minLength: 1
                        type: string
                      subject:
                        maxLength: 1024
                        minLength: 1
                        type: string
                      trustedRoot:
                        maxLength: 131072
                        minLength: 1
                        type: string
                    required:
                    - issuer
                    - subject
                    - trustedRoot
                    type: object
                  secretRef:
                    properties:
                      name:
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                type: object
                x-kubernetes-validations:
                - message: needs one of secretRef and keyless
                  rule: has(self.secretRef) != has(self.keyless)
              when:
                default: pre-deploy
                enum:
                - pre-deploy
                - post-deploy
                type: string
            type: object
            x-kubernetes-validations:
            - message: needs expression, verify or both
              rule: has(self.expression) || has(self.verify)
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
              observedGeneration:
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
