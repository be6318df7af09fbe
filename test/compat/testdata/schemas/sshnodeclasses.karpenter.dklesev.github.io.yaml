apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sshnodeclasses.karpenter.dklesev.github.io
spec:
  group: karpenter.dklesev.github.io
  names:
    categories:
    - kpssh
    - karpenter
    kind: SSHNodeClass
    listKind: SSHNodeClassList
    plural: sshnodeclasses
    shortNames:
    - snc
    singular: sshnodeclass
  scope: Cluster
  versions:
  - name: v1beta1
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
              cluster:
                properties:
                  caBundle:
                    format: byte
                    type: string
                  endpoint:
                    maxLength: 2048
                    pattern: ^https://[^\s"'\\]+$
                    type: string
                type: object
              hostSelector:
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
              joinProfileRef:
                properties:
                  name:
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              joinSecretRef:
                properties:
                  name:
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              kubeReserved:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                maxProperties: 8
                type: object
              maxPods:
                default: 110
                format: int32
                minimum: 1
                type: integer
              pricePerCPUHour:
                default: "0.02"
                maxLength: 32
                pattern: ^[0-9]+(\.[0-9]+)?$
                type: string
              providerIDSource:
                default: Static
                enum:
                - Static
                - Adopt
                type: string
              vars:
                additionalProperties:
                  maxLength: 8192
                  type: string
                maxProperties: 64
                type: object
                x-kubernetes-validations:
                - message: keys may hold only letters, digits and underscores
                  rule: self.all(key, key.matches('^[A-Za-z0-9_]+$'))
            required:
            - joinProfileRef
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
              hosts:
                format: int32
                type: integer
              observedGeneration:
                format: int64
                type: integer
              profile:
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
