---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: approvals.sluice.dev
spec:
  group: sluice.dev
  names:
    categories:
    - sluice
    kind: Approval
    listKind: ApprovalList
    plural: approvals
    singular: approval
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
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
        description: |-
          Approval lets a change land that waits with approval: manual, or on a branch with no forge.
          Creating one needs the RBAC verb "approve" on the Pipeline.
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
            description: ApprovalSpec names the promotion that is approved.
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
              pipeline:
                description: |-
                  Pipeline narrows the right that is needed to one Pipeline. Without it the
                  creator must be allowed to approve for the whole namespace.
                maxLength: 63
                type: string
            required:
            - bundle
            - bundleUID
            - environment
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
