apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: applicationdefinitions.sluice.dev
spec:
  group: sluice.dev
  names:
    kind: ApplicationDefinition
    listKind: ApplicationDefinitionList
    plural: applicationdefinitions
    shortNames:
    - appdef
    singular: applicationdefinition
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
              access:
                properties:
                  mutation:
                    enum:
                    - all
                    - privileged
                    type: string
                  visibility:
                    enum:
                    - all
                    - privileged
                    type: string
                type: object
              chart:
                maxLength: 1024
                pattern: ^(oci://|(git\+)?https?://|builtin:)[^\s@?#]+$
                type: string
              kind:
                maxLength: 30
                pattern: ^[A-Z][A-Za-z0-9]*$
                type: string
                x-kubernetes-validations:
                - message: kind cannot be changed
                  rule: self == oldSelf
              placement:
                default: ManagementPlane
                maxLength: 63
                pattern: ^(ManagementPlane|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$
                type: string
              requiredIsolationProfile:
                maxLength: 253
                type: string
              schema:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              version:
                maxLength: 256
                type: string
            required:
            - chart
            - kind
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
              observedGeneration:
                format: int64
                type: integer
              resource:
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
