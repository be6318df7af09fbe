---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: changewindows.sluice.dev
spec:
  group: sluice.dev
  names:
    categories:
    - sluice
    kind: ChangeWindow
    listKind: ChangeWindowList
    plural: changewindows
    singular: changewindow
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .status.blocked
      name: Blocked
      type: boolean
    - jsonPath: .status.nextTransitionAt
      name: Until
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
          ChangeWindow is a freeze, or the hours of the week in which changes may be
          made. Gates in any namespace read it as changewindow.isAllowed("NAME").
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
            description: ChangeWindowSpec says when changes are blocked.
            properties:
              appliesTo:
                description: |-
                  AppliesTo makes the window block these environments without a gate. An
                  empty one means all of them.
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
              end:
                description: End is the first instant at which it no longer is.
                format: date-time
                type: string
              reason:
                description: Reason is shown while the window blocks.
                maxLength: 512
                type: string
              schedule:
                description: Schedule is when a recurring window allows changes.
                properties:
                  allowedDays:
                    description: AllowedDays are the days, such as Mon or Monday,
                      on which the hours begin. The default is all.
                    items:
                      enum:
                      - Mon
                      - Tue
                      - Wed
                      - Thu
                      - Fri
                      - Sat
                      - Sun
                      - Monday
                      - Tuesday
                      - Wednesday
                      - Thursday
                      - Friday
                      - Saturday
                      - Sunday
                      type: string
                    maxItems: 7
                    minItems: 1
                    type: array
                  allowedHours:
                    description: |-
                      AllowedHours is a range such as 09:00-17:00, without its end, which may be 24:00. One such as
                      22:00-06:00 runs into the next day. The default is the whole day.
                    maxLength: 11
                    type: string
                    x-kubernetes-validations:
                    - message: must be two different times, such as 09:00-17:00
                      rule: self.matches('^([01][0-9]|2[0-3]):[0-5][0-9]-(([01][0-9]|2[0-3]):[0-5][0-9]|24:00)$')
                        && !self.endsWith(self.substring(0, 5))
                  timezone:
                    description: Timezone is an IANA zone. The default is UTC.
                    maxLength: 64
                    type: string
                type: object
                x-kubernetes-validations:
                - message: needs allowedDays, allowedHours or both
                  rule: has(self.allowedDays) || has(self.allowedHours)
              start:
                description: Start is the first instant at which the window is in
                  force.
                format: date-time
                type: string
              type:
                description: |-
                  Type is blackout to block from start to end, or recurring to block outside
                  the schedule.
                enum:
                - blackout
                - recurring
                type: string
            required:
            - type
            type: object
            x-kubernetes-validations:
            - message: a blackout needs start, end or both
              rule: self.type != 'blackout' || has(self.start) || has(self.end)
            - message: schedule is needed for type recurring, and only there
              rule: (self.type == 'recurring') == has(self.schedule)
            - message: end must be after start
              rule: '!has(self.start) || !has(self.end) || self.start < self.end'
          status:
            description: |-
              ChangeWindowStatus reports the window for people. Gates go by the spec and the
              clock. Ready says whether the window is valid; an invalid one blocks.
            properties:
              blocked:
                description: Blocked is true while the window allows no change.
                type: boolean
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
              nextTransitionAt:
                description: NextTransitionAt is when blocked will next change.
                format: date-time
                type: string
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
