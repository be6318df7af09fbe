---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: gateoverrides.sluice.dev
spec:
  group: sluice.dev
  names:
    categories:
    - sluice
    kind: GateOverride
    listKind: GateOverrideList
    plural: gateoverrides
    singular: gateoverride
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
    - jsonPath: .spec.createdBy
      name: By
      type: string
    - jsonPath: .spec.expiresAt
      name: Expires
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          GateOverride opens one gate for one Bundle at one environment, for a while.
          Creating one needs the RBAC verb "override" on the gate.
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
            description: GateOverrideSpec names the gate and the promotion.
            properties:
              bundle:
                description: Bundle is the Bundle's name.
                maxLength: 253
                minLength: 1
                type: string
              bundleUID:
                description: BundleUID keeps the decision from reaching a later Bundle
                  of the same name.
                maxLength: 64
                minLength: 1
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
              expiresAt:
                description: ExpiresAt is when the gate counts again.
                format: date-time
                type: string
              gate:
                description: Gate is the gate to open.
                properties:
                  kind:
                    default: PolicyGate
                    description: Kind is PolicyGate, the default, or ChangeWindow
                      for a window that blocks without a gate.
                    enum:
                    - PolicyGate
                    - ChangeWindow
                    type: string
                  name:
                    description: Name is the gate's name.
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: Namespace defaults to the override's.
                    maxLength: 63
                    type: string
                required:
                - name
                type: object
              reason:
                description: Reason is kept for the record.
                maxLength: 1024
                minLength: 1
                type: string
            required:
            - bundle
            - bundleUID
            - environment
            - expiresAt
            - gate
            - reason
            type: object
            x-kubernetes-validations:
            - message: the spec cannot be changed
              rule: self == oldSelf
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
