apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: promotionactions.sluice.dev
spec:
  group: sluice.dev
  names:
    categories:
    - sluice
    kind: PromotionAction
    listKind: PromotionActionList
    plural: promotionactions
    singular: promotionaction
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
              action:
                enum:
                - promote
                - retry
                - abort
                - pause
                - resume
                type: string
              bundle:
                maxLength: 253
                type: string
              bundleUID:
                type: string
              createdBy:
                maxLength: 512
                type: string
              environment:
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              pipeline:
                maxLength: 63
                minLength: 1
                type: string
              reason:
                maxLength: 1024
                type: string
            required:
            - action
            - pipeline
            type: object
            x-kubernetes-validations:
            - message: the spec cannot be changed
              rule: self == oldSelf
            - message: promote, retry and abort need bundle, bundleUID and environment
              rule: self.action in ['pause', 'resume'] || (has(self.bundle) && has(self.bundleUID)
                && has(self.environment))
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .spec.pipeline
    served: true
    storage: true
    subresources: {}
