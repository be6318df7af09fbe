---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: notificationhooks.sluice.dev
spec:
  group: sluice.dev
  names:
    categories:
    - sluice
    kind: NotificationHook
    listKind: NotificationHookList
    plural: notificationhooks
    singular: notificationhook
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.format
      name: Format
      type: string
    - jsonPath: .status.delivered
      name: Delivered
      type: integer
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
        description: NotificationHook posts what happens to the releases of its namespace
          to a URL.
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
            description: NotificationHookSpec says what to tell, and whom.
            properties:
              events:
                description: |-
                  Events are those to send. The default is all that there were when the spec was
                  last changed, so an upgrade sends a receiver nothing that it has not met.
                items:
                  description: NotificationEvent is something that a hook can tell
                    of.
                  enum:
                  - Bundle.Verified
                  - Bundle.Failed
                  - PolicyGate.Blocked
                  - PromotionStep.Failed
                  - Rollback.Started
                  - Approval.Needed
                  - Environment.Verified
                  - Promotion.Stalled
                  - Environment.ChangedOutside
                  type: string
                maxItems: 16
                type: array
                x-kubernetes-list-type: set
              format:
                default: json
                description: Format is the shape of the body.
                enum:
                - json
                - slack
                - teams
                type: string
              pipelineSelector:
                description: PipelineSelector narrows the hook to the Pipelines with
                  these labels.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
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
              webhook:
                description: Webhook is the receiver.
                properties:
                  secretRef:
                    description: |-
                      SecretRef names a Secret with any of the keys url, signingKey, ca.crt, and
                      token or username and password.
                    properties:
                      name:
                        description: Name is the object's name.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                  url:
                    description: URL is the receiver's address. Put one that is a
                      secret in the Secret.
                    maxLength: 2048
                    type: string
                    x-kubernetes-validations:
                    - message: must be an http:// or https:// URL with no user; put
                        a secret URL in the Secret that secretRef names
                      rule: self.matches('^https?://[^/@?# ]+([/?][^ ]*)?$')
                type: object
                x-kubernetes-validations:
                - message: needs url or secretRef
                  rule: has(self.url) || has(self.secretRef)
            required:
            - webhook
            type: object
          status:
            description: NotificationHookStatus is the hook's queue.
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
              delivered:
                description: Delivered counts the notifications that the receiver
                  has accepted.
                format: int64
                type: integer
              events:
                description: Events are those that the hook listens to.
                items:
                  description: NotificationEvent is something that a hook can tell
                    of.
                  enum:
                  - Bundle.Verified
                  - Bundle.Failed
                  - PolicyGate.Blocked
                  - PromotionStep.Failed
                  - Rollback.Started
                  - Approval.Needed
                  - Environment.Verified
                  - Promotion.Stalled
                  - Environment.ChangedOutside
                  type: string
                type: array
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              pending:
                description: Pending are those that it has not yet accepted, in the
                  order of sending.
                items:
                  description: Notification is one event. It is also the body of a
                    request in the format json.
                  properties:
                    artifacts:
                      description: Artifacts are the first ten of the release's images
                        and config commit.
                      items:
                        description: Artifact is one version of one thing that a release
                          carries.
                        properties:
                          digest:
                            description: Digest pins the content.
                            type: string
                          kind:
                            description: Kind is image, chart or config.
                            type: string
                          name:
                            description: Name is an image's or a chart's repository,
                              or a config commit's if that is not the Pipeline's.
                            type: string
                          version:
                            description: Version is an image's tag, a chart's version,
                              or a config commit's ID.
                            type: string
                        required:
                        - kind
                        type: object
                      type: array
                    bundle:
                      description: Bundle is the Bundle's name. It is empty for a
                        change made outside Sluice.
                      type: string
                    changes:
                      description: Changes are the first few commits that the release
                        brings to the environment, and drops there.
                      items:
                        description: SourceChange has the commits between two builds
                          of one repository.
                        properties:
                          commits:
                            description: Commits are those that the release brings,
                              newest first.
                            items:
                              description: SourceCommit is one commit of an image's
                                source. Whoever made it chose its text.
                              properties:
                                author:
                                  description: Author is its author's name.
                                  type: string
                                cut:
                                  description: Cut is true where the subject or the
                                    author was too long to be kept whole.
                                  type: boolean
                                sha:
                                  description: SHA is the commit's ID.
                                  type: string
                                subject:
                                  description: Subject is the first paragraph of its
                                    message, on one line.
                                  type: string
                              required:
                              - sha
                              type: object
                            type: array
                          dropped:
                            description: Dropped are the commits that are live and
                              whose patch the release lacks, newest first.
                            items:
                              description: SourceCommit is one commit of an image's
                                source. Whoever made it chose its text.
                              properties:
                                author:
                                  description: Author is its author's name.
                                  type: string
                                cut:
                                  description: Cut is true where the subject or the
                                    author was too long to be kept whole.
                                  type: boolean
                                sha:
                                  description: SHA is the commit's ID.
                                  type: string
                                subject:
                                  description: Subject is the first paragraph of its
                                    message, on one line.
                                  type: string
                              required:
                              - sha
                              type: object
                            type: array
                          first:
                            description: First is true where the environment has no
                              version of the image yet.
                            type: boolean
                          from:
                            description: From is the live commit.
                            type: string
                          images:
                            description: Images are those that are built from it.
                            items:
                              type: string
                            type: array
                          moreCommits:
                            description: MoreCommits counts those that are left out
                              for want of room.
                            format: int32
                            type: integer
                          moreDropped:
                            description: MoreDropped counts those that are left out
                              for want of room.
                            format: int32
                            type: integer
                          to:
                            description: To is the release's commit.
                            type: string
                          unknown:
                            description: Unknown says why the commits could not be
                              listed.
                            type: string
                          url:
                            description: URL is the repository's.
                            type: string
                        type: object
                      type: array
                    commit:
                      description: Commit carries the change, once it is on the branch.
                      type: string
                    environment:
                      description: Environment is where it happened, if in one place.
                      type: string
                    event:
                      description: Event is what happened.
                      enum:
                      - Bundle.Verified
                      - Bundle.Failed
                      - PolicyGate.Blocked
                      - PromotionStep.Failed
                      - Rollback.Started
                      - Approval.Needed
                      - Environment.Verified
                      - Promotion.Stalled
                      - Environment.ChangedOutside
                      type: string
                    gate:
                      description: Gate is the namespace and name of the gate that
                        blocks.
                      type: string
                    id:
                      description: ID is the same each time that this event is sent.
                      type: string
                    message:
                      description: Message says more, for people.
                      type: string
                    namespace:
                      description: Namespace is the Pipeline's namespace.
                      type: string
                    pipeline:
                      description: Pipeline is the Pipeline's name.
                      type: string
                    prURL:
                      description: PRURL links to the pull request.
                      type: string
                    previousVersion:
                      description: PreviousVersion is what the environment held before,
                        if that is known and differs.
                      type: string
                    reason:
                      description: Reason is the cause, in one word.
                      type: string
                    rollbackOf:
                      description: RollbackOf is the rollback Bundle's provenance.rollbackOf.
                      type: string
                    timestamp:
                      description: Timestamp is when it happened.
                      format: date-time
                      type: string
                    url:
                      description: URL links to the page in Sluice's UI, if the controller
                        knows its public address.
                      type: string
                    version:
                      description: Version is the release's version.
                      type: string
                  required:
                  - bundle
                  - event
                  - id
                  - namespace
                  - pipeline
                  - timestamp
                  type: object
                type: array
              seen:
                description: |-
                  Seen holds the IDs, packed, of the events that need not be queued again.
                  An ID is dropped when the object no longer shows its event.
                format: byte
                type: string
              signingSecret:
                description: SigningSecret names the Secret whose signingKey signs
                  the requests.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
