---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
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
  - additionalPrinterColumns:
    - jsonPath: .spec.bundle
      name: Bundle
      type: string
    - jsonPath: .spec.environment
      name: Environment
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.commit
      name: Commit
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          PromotionStep is the promotion of one Bundle into one environment. Only the
          controller writes it.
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
            description: PromotionStepSpec names the Bundle and the environment.
            properties:
              bundle:
                description: Bundle is the Bundle's name.
                type: string
              bundleUID:
                description: BundleUID is the Bundle's UID.
                type: string
              environment:
                description: Environment is the environment's name.
                type: string
              pipeline:
                description: Pipeline is the Pipeline's name.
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
            description: |-
              PromotionStepStatus is all that a promotion needs in order to resume.
              The kind's page in Sluice's manual lists the fields.
            type: object
            x-kubernetes-map-type: atomic
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .spec.pipeline
    served: true
    storage: true
    subresources: {}
