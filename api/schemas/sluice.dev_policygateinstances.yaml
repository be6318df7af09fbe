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
                description: Gate is the gate.
                properties:
                  exemptRollbacks:
                    description: ExemptRollbacks lets a rollback pass while the gate
                      is closed.
                    type: boolean
                  expression:
                    description: Expression is CEL that gives true where the release
                      may pass. Only a gate with verify may leave it out.
                    maxLength: 4096
                    minLength: 1
                    type: string
                  message:
                    description: Message is shown while the gate is closed. The default
                      is the expression.
                    maxLength: 1024
                    type: string
                  name:
                    description: Name is the PolicyGate's name.
                    type: string
                  namespace:
                    description: Namespace is the PolicyGate's namespace.
                    type: string
                  recheckInterval:
                    description: |-
                      RecheckInterval evaluates the gate at least this often, but at most once a second. Without it the gate
                      is evaluated when what it reads changes, time included.
                    maxLength: 32
                    pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                    type: string
                  skipPermission:
                    description: |-
                      SkipPermission makes this a gate that lets a release skip the environments
                      that it applies to, while it is true. It counts only in a policy namespace.
                    type: boolean
                  timezone:
                    description: Timezone is the IANA zone of schedule.*. The default
                      is UTC.
                    maxLength: 64
                    type: string
                  when:
                    default: pre-deploy
                    description: |-
                      When is pre-deploy to hold back the write, or post-deploy to hold back the
                      verdict on a release that has been written.
                    enum:
                    - pre-deploy
                    - post-deploy
                    type: string
                required:
                - name
                - namespace
                type: object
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
            description: PolicyGateInstanceStatus is a gate's answer.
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
              opensAt:
                description: OpensAt is when a closed gate will open, if time alone
                  opens it.
                format: date-time
                type: string
              ready:
                description: Ready is true while the gate is open.
                type: boolean
              reason:
                description: |-
                  Reason is the error if there is one, the message of a closed gate, who overrode it
                  and why, or else the expression.
                type: string
              values:
                description: |-
                  Values are what the expression read when it gave this answer: at most 32, each cut
                  to 256 bytes. A missing key shows as null.
                items:
                  description: GateValue is one value that an expression read.
                  properties:
                    name:
                      description: Name is the value as the expression spells it,
                        such as schedule.hour.
                      type: string
                    value:
                      description: Value is in CEL's notation.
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
