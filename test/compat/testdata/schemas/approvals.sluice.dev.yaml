apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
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
                maxLength: 253
                minLength: 1
                type: string
              bundleUID:
                maxLength: 64
                minLength: 1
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
