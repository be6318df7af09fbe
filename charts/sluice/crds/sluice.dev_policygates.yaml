---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: policygates.sluice.dev
spec:
  group: sluice.dev
  names:
    categories:
    - sluice
    kind: PolicyGate
    listKind: PolicyGateList
    plural: policygates
    singular: policygate
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.expression
      name: Expression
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
        description: |-
          PolicyGate is a CEL expression that must be true before a release is written
          to an environment.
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
            description: PolicyGateSpec is a rule and where it applies.
            properties:
              appliesTo:
                description: |-
                  AppliesTo narrows the gate. With neither this nor the label
                  sluice.dev/applies-to, it applies to every environment.
                properties:
                  environments:
                    description: Environments are the names to match.
                    items:
                      type: string
                    maxItems: 100
                    type: array
                  exceptEnvironments:
                    description: ExceptEnvironments are the names to leave out. An
                      exception wins over a match.
                    items:
                      type: string
                    maxItems: 100
                    type: array
                  namespaceSelector:
                    description: NamespaceSelector matches the labels of the Pipeline's
                      namespace.
                    properties:
                      matchExpressions:
                        description: matchExpressions is a list of label selector
                          requirements. The requirements are ANDed.
                        items:
                          description: |-
                            A label selector requirement is a selector that contains values, a key, and an operator that
                            relates the key and values.
                          properties:
                            key:
                              description: key is the label key that the selector
                                applies to.
                              type: string
                            operator:
                              description: |-
                                operator represents a key's relationship to a set of values.
                                Valid operators are In, NotIn, Exists and DoesNotExist.
                              type: string
                            values:
                              description: |-
                                values is an array of string values. If the operator is In or NotIn,
                                the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                the values array must be empty. This array is replaced during a strategic
                                merge patch.
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: |-
                          matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                          map is equivalent to an element of matchExpressions, whose key field is "key", the
                          operator is "In", and the values array contains only "value". The requirements are ANDed.
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                  pipelineSelector:
                    description: PipelineSelector matches the Pipeline's labels.
                    properties:
                      matchExpressions:
                        description: matchExpressions is a list of label selector
                          requirements. The requirements are ANDed.
                        items:
                          description: |-
                            A label selector requirement is a selector that contains values, a key, and an operator that
                            relates the key and values.
                          properties:
                            key:
                              description: key is the label key that the selector
                                applies to.
                              type: string
                            operator:
                              description: |-
                                operator represents a key's relationship to a set of values.
                                Valid operators are In, NotIn, Exists and DoesNotExist.
                              type: string
                            values:
                              description: |-
                                values is an array of string values. If the operator is In or NotIn,
                                the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                the values array must be empty. This array is replaced during a strategic
                                merge patch.
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: |-
                          matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                          map is equivalent to an element of matchExpressions, whose key field is "key", the
                          operator is "In", and the values array contains only "value". The requirements are ANDed.
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                  placements:
                    description: Placements are the clusters to match, or ManagementPlane.
                    items:
                      type: string
                    maxItems: 100
                    type: array
                  targets:
                    description: |-
                      Targets match what is written, whatever the environment is called. One of
                      them must match.
                    items:
                      description: |-
                        ScopeTarget is a place in Git. Each field is a glob, and one that is left out
                        matches all.
                      minProperties: 1
                      properties:
                        branch:
                          description: Branch is the branch that is written.
                          maxLength: 256
                          type: string
                        path:
                          description: |-
                            Path is a folder or file. It matches an environment whose folder lies in
                            it, and one whose folder holds it.
                          maxLength: 256
                          type: string
                        repo:
                          description: |-
                            Repo is a repository in any spelling of its URL, or a host or group that
                            holds it.
                          maxLength: 256
                          type: string
                      type: object
                    maxItems: 100
                    type: array
                type: object
              exemptRollbacks:
                description: ExemptRollbacks lets a rollback pass while the gate is
                  closed.
                type: boolean
              expression:
                description: Expression is CEL that gives true where the release may
                  pass. Only a gate with verify may leave it out.
                maxLength: 4096
                minLength: 1
                type: string
              message:
                description: Message is shown while the gate is closed. The default
                  is the expression.
                maxLength: 1024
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
              verify:
                description: Verify keeps the gate closed unless each of the release's
                  images has this signer's signature.
                properties:
                  keyless:
                    description: Keyless is an identity that Sigstore has certified.
                    properties:
                      issuer:
                        description: Issuer is the URL of the OpenID provider that
                          vouched for the identity.
                        maxLength: 1024
                        minLength: 1
                        type: string
                      subject:
                        description: Subject is the identity, such as a workflow's
                          URL or an email address. A * stands for any text.
                        maxLength: 1024
                        minLength: 1
                        type: string
                      trustedRoot:
                        description: TrustedRoot is the text of Sigstore's trusted_root.json,
                          which lists the authorities and the logs.
                        maxLength: 131072
                        minLength: 1
                        type: string
                    required:
                    - issuer
                    - subject
                    - trustedRoot
                    type: object
                  secretRef:
                    description: |-
                      SecretRef names a Secret of the gate's namespace. Each of its keys that ends in .pub holds
                      a public key in PEM, and a signature by any of them counts.
                    properties:
                      name:
                        description: Name is the object's name.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                type: object
                x-kubernetes-validations:
                - message: needs one of secretRef and keyless
                  rule: has(self.secretRef) != has(self.keyless)
              when:
                default: pre-deploy
                description: |-
                  When is pre-deploy to hold back the write, or post-deploy to hold back the
                  verdict on a release that has been written.
                enum:
                - pre-deploy
                - post-deploy
                type: string
            type: object
            x-kubernetes-validations:
            - message: needs expression, verify or both
              rule: has(self.expression) || has(self.verify)
          status:
            description: PolicyGateStatus says whether the gate is valid. An invalid
              gate blocks.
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
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
