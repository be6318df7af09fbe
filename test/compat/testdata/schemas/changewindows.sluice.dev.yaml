apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: changewindows.sluice.dev
spec:
  group: sluice.dev
  names:
    categories:
    - sluice
    kind: ChangeWindow
    listKind: ChangeWindowList
    plural: changewindows
    singular: changewindow
  scope: Cluster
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
              end:
                format: date-time
                type: string
              reason:
                maxLength: 512
                type: string
              schedule:
                properties:
                  allowedDays:
                    items:
                      enum:
                      - Mon
                      - Tue
                      - Wed
                      - Thu
                      - Fri
                      - Sat
                      - Sun
                      - Monday
                      - Tuesday
                      - Wednesday
                      - Thursday
                      - Friday
                      - Saturday
                      - Sunday
                      type: string
                    maxItems: 7
                    minItems: 1
                    type: array
                  allowedHours:
                    maxLength: 11
                    type: string
                    x-kubernetes-validations:
                    - message: must be two different times, such as 09:00-17:00
                      rule: self.matches('^([01][0-9]|2[0-3]):[0-5][0-9]-(([01][0-9]|2[0-3]):[0-5][0-9]|24:00)$')
                        && !self.endsWith(self.substring(0, 5))
                  timezone:
                    maxLength: 64
                    type: string
                type: object
                x-kubernetes-validations:
                - message: needs allowedDays, allowedHours or both
                  rule: has(self.allowedDays) || has(self.allowedHours)
              start:
                format: date-time
                type: string
              type:
                enum:
                - blackout
                - recurring
                type: string
            required:
            - type
            type: object
            x-kubernetes-validations:
            - message: a blackout needs start, end or both
              rule: self.type != 'blackout' || has(self.start) || has(self.end)
            - message: schedule is needed for type recurring, and only there
              rule: (self.type == 'recurring') == has(self.schedule)
            - message: end must be after start
              rule: '!has(self.start) || !has(self.end) || self.start < self.end'
          status:
            properties:
              blocked:
                type: boolean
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
              nextTransitionAt:
                format: date-time
                type: string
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
