apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: policygateinstances.sluice.dev
spec:
  group: sluice.dev
  names:
    categories:
    - sluice
    kind: PolicyGateInstance
    listKind: PolicyGateInstanceList
    plural: policygateinstances
    singular: policygateinstance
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
              gate:
                properties:
                  exemptRollbacks:
                    type: boolean
                  expression:
                    maxLength: 4096
                    minLength: 1
                    type: string
                  message:
                    maxLength: 1024
                    type: string
                  name:
                    type: string
                  namespace:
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
                  when:
                    default: pre-deploy
                    enum:
                    - pre-deploy
                    - post-deploy
                    type: string
                required:
                - name
                - namespace
                type: object
              pipeline:
                type: string
            required:
            - bundle
            - bundleUID
            - environment
            - gate
            - pipeline
            type: object
            x-kubernetes-map-type: atomic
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
              opensAt:
                format: date-time
                type: string
              ready:
                type: boolean
              reason:
                type: string
              values:
                items:
                  properties:
                    name:
                      type: string
                    value:
                      type: string
                  required:
                  - name
                  - value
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
