---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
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
  - additionalPrinterColumns:
    - jsonPath: .spec.gate.name
      name: Gate
      type: string
    - jsonPath: .spec.bundle
      name: Bundle
      type: string
    - jsonPath: .spec.environment
      name: Environment
      type: string
    - jsonPath: .status.ready
      name: Ready
      type: boolean
    - jsonPath: .status.reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          PolicyGateInstance is one gate's answer for one Bundle at one environment.
          Only the controller writes it. Once the release is written it stays as the
          record of what the gate saw.

          It has no status subresource, so that one write makes it with its answer.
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
            description: PolicyGateInstanceSpec names the gate, the Bundle and the
              environment.
            properties:
              bundle:
                description: Bundle is the Bundle's name.
                type: string
              bundleUID:
                description: BundleUID is the Bundle's UID.
                type: string
              environment:
                description: Environment is the environment that the gate guards.
                type: string
              gate:
                description: |-
                  Gate is the gate.
                  The kind's page in Sluice's manual lists the fields.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              pipeline:
                description: Pipeline is the Pipeline's name.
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
            description: |-
              PolicyGateInstanceStatus is a gate's answer.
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
