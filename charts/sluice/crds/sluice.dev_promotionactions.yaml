---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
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
  - additionalPrinterColumns:
    - jsonPath: .spec.pipeline
      name: Pipeline
      type: string
    - jsonPath: .spec.action
      name: Action
      type: string
    - jsonPath: .spec.bundle
      name: Bundle
      type: string
    - jsonPath: .spec.environment
      name: Environment
      type: string
    - jsonPath: .spec.createdBy
      name: By
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: PromotionAction is something that a person asks of a Pipeline,
          and the record of who did.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: PromotionActionSpec names the action and what it is for.
            properties:
              action:
                description: Action is what is asked.
                enum:
                - promote
                - retry
                - abort
                - pause
                - resume
                type: string
              bundle:
                description: Bundle is the Bundle's name.
                maxLength: 253
                type: string
              bundleUID:
                description: BundleUID keeps the action from reaching a later Bundle
                  of the same name.
                type: string
              createdBy:
                description: CreatedBy must be the user name of whoever creates the
                  object.
                maxLength: 512
                type: string
              environment:
                description: Environment is the environment's name.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              pipeline:
                description: Pipeline is the Pipeline's name.
                maxLength: 63
                minLength: 1
                type: string
              reason:
                description: Reason is kept for the record.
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
