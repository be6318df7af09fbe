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
            description: PromotionStepStatus is all that a promotion needs in order
              to resume.
            properties:
              apply:
                description: Apply is how far the apply step has come.
                properties:
                  done:
                    description: Done is set once the last hook has succeeded too.
                    type: boolean
                  objects:
                    description: Objects says what was done to the objects that are
                      no hooks. It is empty until they are applied and pruned.
                    type: string
                  revision:
                    description: 'Revision is what a chart sees as .Release.Revision:
                      1 for an install, and more for an upgrade.'
                    format: int32
                    type: integer
                  run:
                    description: Run marks the hooks that this apply made.
                    type: string
                  subject:
                    description: Subject identifies what is applied. Another subject
                      starts another apply.
                    type: string
                required:
                - revision
                - run
                type: object
              attempt:
                description: Attempt counts how often the promotion has been started
                  again.
                format: int32
                type: integer
              bake:
                description: Bake is the state of the bake.
                properties:
                  attempt:
                    description: Attempt is the promotion's attempt that this bake
                      belongs to.
                    format: int32
                    type: integer
                  failures:
                    description: Failures is how many checks in a row have failed.
                    format: int32
                    type: integer
                  healthySince:
                    description: |-
                      HealthySince is when the present healthy stretch began, moved on by any
                      time for which health was unknown. An alarm clears it.
                    format: date-time
                    type: string
                  lastFailure:
                    description: LastFailure is when the last of them was counted.
                    format: date-time
                    type: string
                  replicas:
                    additionalProperties:
                      format: int32
                      type: integer
                    description: Replicas is each workload's size when it was last
                      healthy.
                    type: object
                  resets:
                    description: Resets is how often an alarm has started the bake
                      again.
                    format: int32
                    type: integer
                  unknownSince:
                    description: UnknownSince is when health could last be read, if
                      it cannot be now.
                    format: date-time
                    type: string
                  unsettledSince:
                    description: |-
                      UnsettledSince is when something routine, such as a scale-up, began to keep
                      the checks from passing.
                    format: date-time
                    type: string
                type: object
              branch:
                description: Branch is where the commit landed.
                type: string
              bypassed:
                description: |-
                  Bypassed names the gates that were closed when the pull request was merged. It
                  has "approvals" if too few people had approved.
                items:
                  type: string
                type: array
              change:
                description: Change is what gates read as change, and has the commits
                  that the release brings.
                properties:
                  commits:
                    description: Commits is there if the Pipeline has sources, or
                      a gate reads the commits.
                    properties:
                      sources:
                        description: |-
                          Sources has those in which the release changes an image. One with no URL says
                          why the Pipeline's sources cannot tell.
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
                                    description: Cut is true where the subject or
                                      the author was too long to be kept whole.
                                    type: boolean
                                  sha:
                                    description: SHA is the commit's ID.
                                    type: string
                                  subject:
                                    description: Subject is the first paragraph of
                                      its message, on one line.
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
                                    description: Cut is true where the subject or
                                      the author was too long to be kept whole.
                                    type: boolean
                                  sha:
                                    description: SHA is the commit's ID.
                                    type: string
                                  subject:
                                    description: Subject is the first paragraph of
                                      its message, on one line.
                                    type: string
                                required:
                                - sha
                                type: object
                              type: array
                            first:
                              description: First is true where the environment has
                                no version of the image yet.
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
                              description: MoreCommits counts those that are left
                                out for want of room.
                              format: int32
                              type: integer
                            moreDropped:
                              description: MoreDropped counts those that are left
                                out for want of room.
                              format: int32
                              type: integer
                            to:
                              description: To is the release's commit.
                              type: string
                            unknown:
                              description: Unknown says why the commits could not
                                be listed.
                              type: string
                            url:
                              description: URL is the repository's.
                              type: string
                          type: object
                        type: array
                    type: object
                  rendered:
                    description: Rendered is there if a gate reads the objects.
                    properties:
                      more:
                        description: More counts the objects that are left out for
                          want of room.
                        format: int32
                        type: integer
                      objects:
                        description: 'Objects are those that differ: the deleted,
                          the created and the updated, in that order.'
                        items:
                          description: ObjectChange is one object that differs. It
                            holds none of the object's values.
                          properties:
                            action:
                              description: Action is create, update or delete.
                              enum:
                              - create
                              - update
                              - delete
                              type: string
                            fields:
                              description: Fields are the paths of the values that
                                an update sets or removes.
                              items:
                                type: string
                              type: array
                            kind:
                              description: Kind is the object's kind, without its
                                group.
                              type: string
                            more:
                              description: More counts the fields that are left out
                                for want of room.
                              format: int32
                              type: integer
                            name:
                              description: Name is the object's name.
                              type: string
                            namespace:
                              description: Namespace is empty where the rendering
                                gives none.
                              type: string
                          required:
                          - action
                          - kind
                          - name
                          type: object
                        type: array
                      onlyImages:
                        description: OnlyImages is true if nothing changes but images,
                          and the fields that repeat their versions.
                        type: boolean
                      unknown:
                        description: Unknown says why they could not be compared.
                          Nothing else is then set.
                        type: string
                    type: object
                  review:
                    description: Review is there if a gate reads the findings.
                    properties:
                      findings:
                        description: Findings run from the most severe.
                        items:
                          description: Finding is one finding of a review.
                          properties:
                            check:
                              description: Check is the check's ID.
                              type: string
                            file:
                              description: File is from the repository's root.
                              type: string
                            line:
                              description: Line is the offending field's.
                              format: int32
                              type: integer
                            message:
                              description: Message says what is wrong.
                              type: string
                            severity:
                              description: Severity is P0, P1, P2 or P3.
                              type: string
                          required:
                          - check
                          - file
                          - message
                          - severity
                          type: object
                        type: array
                      more:
                        description: More counts the findings that are left out for
                          want of room.
                        format: int32
                        type: integer
                      unknown:
                        description: Unknown says why there was no review. Nothing
                          else is then set.
                        type: string
                    type: object
                type: object
              charts:
                description: Charts are those of the Bundle's charts that the environment
                  pins, as ADDRESS@VERSION.
                items:
                  type: string
                type: array
              check:
                description: Check is the state of the health check.
                properties:
                  asked:
                    additionalProperties:
                      format: date-time
                      type: string
                    description: Asked has the time at which each of Argo CD's and
                      Flux's objects was asked to look.
                    type: object
                  deliveredAt:
                    description: |-
                      DeliveredAt is when the release was seen to have reached the cluster, from
                      which health.timeout counts.
                    format: date-time
                    type: string
                  unchecked:
                    description: Unchecked says that a part of the release was accepted
                      without having run.
                    type: boolean
                  unknownSince:
                    description: UnknownSince is when health could last be read, if
                      it cannot be now.
                    format: date-time
                    type: string
                type: object
              commit:
                description: |-
                  Commit carries the release. Where the branch held it already, this is the
                  head that was found.
                type: string
              completedAt:
                description: CompletedAt is when the verdict came.
                format: date-time
                type: string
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
              diff:
                description: |-
                  Diff is the change to the rendered objects, without Secrets' values. It is
                  there if the promotion had to render, and is cut at 24 KiB.
                type: string
              earlierCommit:
                description: EarlierCommit is the commit of an earlier attempt.
                type: string
              failure:
                description: Failure is the last attempt's message, while the conditions
                  say what holds its retry up.
                type: string
              findings:
                description: Findings are the 20 most severe review findings that
                  are new in this change.
                items:
                  description: Finding is one finding of a review.
                  properties:
                    check:
                      description: Check is the check's ID.
                      type: string
                    file:
                      description: File is from the repository's root.
                      type: string
                    line:
                      description: Line is the offending field's.
                      format: int32
                      type: integer
                    message:
                      description: Message says what is wrong.
                      type: string
                    severity:
                      description: Severity is P0, P1, P2 or P3.
                      type: string
                  required:
                  - check
                  - file
                  - message
                  - severity
                  type: object
                type: array
              handled:
                description: Handled names the PromotionActions that have been carried
                  out.
                items:
                  type: string
                type: array
              hooks:
                description: Hooks are the Helm hooks that this attempt has run, in
                  order.
                items:
                  description: HookStatus is one run of a Helm hook. It outlasts the
                    hook's object.
                  properties:
                    apiVersion:
                      description: APIVersion is the object's group and version.
                      type: string
                    event:
                      description: Event is why the hook runs, such as pre-upgrade.
                      type: string
                    failure:
                      description: Failure says why the hook failed.
                      type: string
                    images:
                      description: Images are those of the containers that the hook
                        runs. Only a Job or a Pod has any.
                      items:
                        type: string
                      type: array
                    kind:
                      description: Kind is the object's kind.
                      type: string
                    name:
                      description: Name is the object's name.
                      type: string
                    namespace:
                      description: Namespace is empty for a cluster-scoped object.
                      type: string
                    startedAt:
                      description: StartedAt is when the hook's object was made.
                      format: date-time
                      type: string
                    succeeded:
                      description: Succeeded is set once a Job or a Pod has completed,
                        or any other object has been made.
                      type: boolean
                    weight:
                      description: Weight is the hook's helm.sh/hook-weight.
                      format: int64
                      type: integer
                  required:
                  - apiVersion
                  - event
                  - kind
                  - name
                  type: object
                type: array
              images:
                description: Images are those of the Bundle's images that the environment
                  uses.
                items:
                  type: string
                type: array
              inventory:
                description: Inventory is what Sluice has applied to this environment
                  and may prune.
                items:
                  description: ObjectReference names an object of any kind in a target
                    cluster.
                  properties:
                    apiVersion:
                      description: APIVersion is the object's group and version.
                      type: string
                    kind:
                      description: Kind is the object's kind.
                      type: string
                    name:
                      description: Name is the object's name.
                      type: string
                    namespace:
                      description: Namespace is empty for a cluster-scoped object.
                      type: string
                  required:
                  - apiVersion
                  - kind
                  - name
                  type: object
                type: array
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              outputs:
                additionalProperties:
                  type: string
                description: Outputs are what custom steps have answered.
                type: object
              overtaken:
                description: |-
                  Overtaken names the Bundle's artifacts that are left alone, because a newer
                  Bundle wrote them first, here or upstream.
                items:
                  type: string
                type: array
              paths:
                description: Paths are the files that the change writes, with symbolic
                  links resolved.
                items:
                  type: string
                type: array
              phase:
                description: Phase is how far the promotion has come.
                enum:
                - Pending
                - Promoting
                - WaitingForMerge
                - HealthChecking
                - Verified
                - Failed
                - Superseded
                type: string
              plan:
                description: |-
                  Plan is the part of the Pipeline that the promotion follows. It tracks the
                  Pipeline until the commit has landed, and then stays.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              proof:
                description: Proof says whether a rendering has shown that the edit
                  sets the release's images.
                properties:
                  message:
                    description: Message says why not, and what was left out of the
                      edit.
                    type: string
                  proved:
                    description: Proved is false where the environment, or a chart
                      in it, could not be rendered.
                    type: boolean
                required:
                - proved
                type: object
              pullRequest:
                description: PullRequest is where the change waits to be merged.
                properties:
                  base:
                    description: Base is the branch that it is to be merged into.
                    type: string
                  branch:
                    description: Branch holds the change.
                    type: string
                  commit:
                    description: Commit is the change, once it has been pushed.
                    type: string
                  mergedBy:
                    description: MergedBy is who merged or approved it.
                    type: string
                  number:
                    description: Number is the forge's, and zero where there is no
                      forge.
                    format: int64
                    type: integer
                  published:
                    description: Published identifies the gates' answer that the forge
                      was last told.
                    type: string
                  queued:
                    description: Queued is the commit that Sluice has put in the forge's
                      merge queue.
                    type: string
                  url:
                    description: URL is the forge's page.
                    type: string
                required:
                - base
                - branch
                type: object
              restores:
                description: Restores names the Ledger's entry that this promotion
                  brings back, if it is a rollback.
                type: string
              shared:
                description: Shared says which shared files were rendered, with the
                  branch layout.
                properties:
                  commit:
                    description: Commit is the commit of the source branch at which
                      they were read.
                    type: string
                  except:
                    description: |-
                      Except are those in which releases set the environment's versions. Like its own
                      folder, they were read at the head.
                    items:
                      type: string
                    type: array
                required:
                - commit
                type: object
              sourceCommit:
                description: SourceCommit is the edit on the source branch, with the
                  branch layout.
                type: string
              startedAt:
                description: StartedAt is when the promotion took the environment.
                format: date-time
                type: string
              steps:
                description: Steps are the promotion's steps, in order.
                items:
                  description: StepStatus is the record of one step.
                  properties:
                    completedAt:
                      description: CompletedAt is when the step ended.
                      format: date-time
                      type: string
                    message:
                      description: Message says what the step did, or what it waits
                        for.
                      type: string
                    name:
                      description: Name is the step's name, such as git-push.
                      type: string
                    output:
                      description: |-
                        Output is the end of a failed Job's log, or the start of an answer that broke a
                        webhook's protocol. It may hold secrets, so Sluice sends it nowhere.
                      type: string
                    startedAt:
                      description: StartedAt is when the step first ran.
                      format: date-time
                      type: string
                    state:
                      description: State is how far the step has come.
                      enum:
                      - Pending
                      - Running
                      - Succeeded
                      - Failed
                      type: string
                  required:
                  - name
                  - state
                  type: object
                type: array
              turn:
                description: |-
                  Turn numbers the promotions of an environment in the order in which they
                  wrote to it.
                format: int64
                type: integer
              workloads:
                description: Workloads are the rendered workloads whose health counts.
                items:
                  description: Workload is a rendered workload and the release's images
                    that it must run.
                  properties:
                    apiVersion:
                      description: APIVersion is the object's group and version.
                      type: string
                    images:
                      description: Images is empty for a workload that the release
                        does not change.
                      items:
                        type: string
                      type: array
                    kind:
                      description: Kind is the object's kind.
                      type: string
                    name:
                      description: Name is the object's name.
                      type: string
                    namespace:
                      description: Namespace is empty for a cluster-scoped object.
                      type: string
                  required:
                  - apiVersion
                  - kind
                  - name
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
