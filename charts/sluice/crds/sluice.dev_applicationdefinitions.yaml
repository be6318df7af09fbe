---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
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
  - additionalPrinterColumns:
    - jsonPath: .spec.kind
      name: Kind
      type: string
    - jsonPath: .spec.version
      name: Version
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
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
        description: ApplicationDefinition offers a Helm chart to tenants as a kind
          in apps.sluice.dev.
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
            description: ApplicationDefinitionSpec is a kind, its chart, and who may
              use it where.
            properties:
              access:
                description: Access says which tier may see and change instances.
                properties:
                  mutation:
                    description: Mutation is who may create, change and delete them,
                      among those who may read them.
                    enum:
                    - all
                    - privileged
                    type: string
                  visibility:
                    description: 'Visibility is who may read instances: all, the default,
                      or privileged.'
                    enum:
                    - all
                    - privileged
                    type: string
                type: object
              chart:
                description: |-
                  Chart is oci://HOST/PATH/NAME, https://REPOSITORY/NAME,
                  git+https://HOST/REPOSITORY//FOLDER, builtin:kpssh, builtin:jupyter or
                  builtin:kubevirt-csi.
                maxLength: 1024
                pattern: ^(oci://|(git\+)?https?://|builtin:)[^\s@?#]+$
                type: string
              kind:
                description: Kind is the name of the kind, such as Postgres. It cannot
                  be changed.
                maxLength: 30
                pattern: ^[A-Z][A-Za-z0-9]*$
                type: string
                x-kubernetes-validations:
                - message: kind cannot be changed
                  rule: self == oldSelf
              placement:
                default: ManagementPlane
                description: |-
                  Placement is that of new instances which name none: ManagementPlane, or the name
                  of a Kubernetes in the instance's namespace.
                maxLength: 63
                pattern: ^(ManagementPlane|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$
                type: string
              requiredIsolationProfile:
                description: RequiredIsolationProfile lets instances run only on clusters
                  with that profile.
                maxLength: 253
                type: string
              schema:
                description: |-
                  Schema is the OpenAPI schema of an instance's spec.values. An edit that would
                  drop stored values is refused. Without it any values are accepted.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              version:
                description: Version is exact. For Git it is a tag, a commit or a
                  branch. A built-in chart has none.
                maxLength: 256
                type: string
            required:
            - chart
            - kind
            type: object
          status:
            description: ApplicationDefinitionStatus says whether the kind is served.
            properties:
              conditions:
                description: Conditions are Ready, Reconciling and Stalled.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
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
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              resource:
                description: Resource is the name of the kind's CustomResourceDefinition,
                  once it is served.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
