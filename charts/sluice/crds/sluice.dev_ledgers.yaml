---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: ledgers.sluice.dev
spec:
  group: sluice.dev
  names:
    categories:
    - sluice
    kind: Ledger
    listKind: LedgerList
    plural: ledgers
    singular: ledger
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.pipeline
      name: Pipeline
      type: string
    - jsonPath: .spec.environment
      name: Environment
      type: string
    - jsonPath: .record.live
      name: Live
      type: string
    - jsonPath: .spec.destination.path
      name: Path
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Ledger is the record of what one destination of a Pipeline holds, and of how it
          came there. It outlasts the Pipeline and its Bundles. Only the controller writes it.

          It has no status subresource, so that one write makes it, and a backup restores it whole.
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
          record:
            description: LedgerRecord is what has happened at a destination.
            properties:
              applied:
                description: Applied is what Sluice has applied to the cluster.
                properties:
                  inventory:
                    description: Inventory is what has been applied and not pruned.
                    items:
                      description: ObjectReference names an object of any kind in
                        a target cluster.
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
                  keep:
                    description: 'Keep is true where the last apply had prune: false.'
                    type: boolean
                  last:
                    description: Last is the apply that came furthest.
                    properties:
                      done:
                        description: Done is set once the last hook has succeeded
                          too.
                        type: boolean
                      objects:
                        description: Objects says what was done to the objects that
                          are no hooks. It is empty until they are applied and pruned.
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
                  owner:
                    description: Owner is the mark on the objects. It stays when the
                      environment is renamed.
                    type: string
                type: object
              entries:
                description: |-
                  Entries are the latest ones, the oldest first. They begin at the last promotion, or at an earlier
                  found entry that fewer than three promotions have followed.
                items:
                  description: 'LedgerEntry is one change to a destination: a promotion,
                    or a commit found in Git.'
                  properties:
                    adopted:
                      description: Adopted marks the found entry that was the newest
                        when the Ledger began.
                      type: boolean
                    appliedFrom:
                      description: AppliedFrom is set once Sluice has applied and
                        pruned the promotion's objects.
                      properties:
                        chart:
                          description: Chart is update.helm.chart.
                          type: string
                        commit:
                          description: Commit was rendered. A later attempt that applied
                            nothing may have another.
                          type: string
                        namespace:
                          description: Namespace is apply.namespace.
                          type: string
                        releaseName:
                          description: ReleaseName is update.helm.releaseName, or
                            its default.
                          type: string
                        strategy:
                          description: Strategy is update.strategy.
                          type: string
                      required:
                      - commit
                      type: object
                    artifacts:
                      description: Artifacts are those that the change set.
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
                    attempt:
                      description: Attempt counts how often the promotion was started
                        again.
                      format: int32
                      type: integer
                    bundleUID:
                      description: BundleUID is the Bundle's.
                      type: string
                    by:
                      description: By created the Bundle, or is the author of the
                        commit that was found.
                      type: string
                    claims:
                      description: Claims names the Bundle that the trailers of a
                        found commit say it is of.
                      type: string
                    commit:
                      description: Commit carries the change.
                      type: string
                    completedAt:
                      description: CompletedAt is when the verdict came.
                      format: date-time
                      type: string
                    createdAt:
                      description: CreatedAt is when the Bundle was created. It orders
                        releases, with Sequence.
                      format: date-time
                      type: string
                    decisions:
                      description: Decisions are what people said to let the change
                        in. A found entry has none.
                      items:
                        description: LedgerDecision is a person's word on one change.
                        properties:
                          at:
                            description: At is when.
                            format: date-time
                            type: string
                          by:
                            description: By is a user of the cluster or of the forge.
                            type: string
                          kind:
                            description: Kind is Approved, Merged, Overridden or RolledBack.
                            type: string
                          reason:
                            description: Reason is the person's own, after the gate
                              for an override.
                            type: string
                        required:
                        - at
                        - kind
                        type: object
                      type: array
                    environment:
                      description: Environment is the name that the environment had.
                        A change made outside Sluice has none.
                      type: string
                    found:
                      description: Found marks an entry that was read from Git. It
                        is unchecked, and no evidence for a gate.
                      type: boolean
                    foundAt:
                      description: FoundAt is when the commit was found, if it came
                        after the Ledger's first look at Git.
                      format: date-time
                      type: string
                    landedAt:
                      description: LandedAt is when the promotion's commit reached
                        the branch, if that is known.
                      format: date-time
                      type: string
                    message:
                      description: Message is the start of a failure's, or the subject
                        of the commit that was found.
                      type: string
                    name:
                      description: Name is the Bundle's, or git- and the start of
                        the commit that was found.
                      type: string
                    paths:
                      description: Paths are the first few of the files that the promotion
                        wrote.
                      items:
                        type: string
                      type: array
                    phase:
                      description: Phase is the promotion's verdict, and not set while
                        there is none.
                      enum:
                      - Pending
                      - Promoting
                      - WaitingForMerge
                      - HealthChecking
                      - Verified
                      - Failed
                      - Superseded
                      type: string
                    prURL:
                      description: PRURL links to the pull request.
                      type: string
                    provenance:
                      description: Provenance is the Bundle's. Its rollbackOf is set
                        only for a true rollback.
                      properties:
                        author:
                          description: Author is who made the change.
                          maxLength: 256
                          type: string
                        ciRunURL:
                          description: CIRunURL links to the build.
                          maxLength: 2048
                          type: string
                        commitSHA:
                          description: CommitSHA is the source commit that was built.
                          maxLength: 128
                          type: string
                        rollbackOf:
                          description: |-
                            RollbackOf names the Bundle that this one undoes. It counts only with
                            intent.targetEnvironment, and only if all of this Bundle's artifacts were once
                            verified or found there.
                          maxLength: 253
                          type: string
                        timestamp:
                          description: Timestamp is when it was built.
                          format: date-time
                          type: string
                      type: object
                    reason:
                      description: Reason is the cause of the verdict, in one word.
                      type: string
                    restores:
                      description: Restores names the entry that a rollback brought
                        back.
                      type: string
                    rolledBack:
                      description: RolledBack is true once a rollback has undone the
                        change.
                      type: boolean
                    sequence:
                      description: Sequence is the Bundle's.
                      format: int64
                      type: integer
                    shared:
                      description: Shared says which shared files were rendered, with
                        the branch layout.
                      properties:
                        commit:
                          description: Commit is the commit of the source branch at
                            which they were read.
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
                      description: SourceCommit is the edit on the source branch,
                        with the branch layout.
                      type: string
                    writtenAt:
                      description: WrittenAt is when the promotion began, or the time
                        of the commit that was found.
                      format: date-time
                      type: string
                  required:
                  - commit
                  - name
                  - writtenAt
                  type: object
                type: array
              holds:
                description: Holds are the releases that were rolled back here.
                items:
                  description: Hold keeps a release that was rolled back out of a
                    destination, and of those after it.
                  properties:
                    artifacts:
                      description: Artifacts are the release's.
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
                    at:
                      description: At is when the rollback was asked for.
                      format: date-time
                      type: string
                    by:
                      description: By names the rollback's entry.
                      type: string
                  required:
                  - artifacts
                  - at
                  - by
                  type: object
                type: array
              live:
                description: Live is the version that was last seen running, or found
                  in Git.
                type: string
              older:
                description: Older has the entries before those, as a JSON list that
                  gzip has compressed.
                format: byte
                type: string
              seen:
                description: Seen is how far the Ledger has been compared with Git.
                  It is not set before the first time.
                properties:
                  branch:
                    description: Branch is the branch's name, also where it is the
                      default.
                    type: string
                  commit:
                    description: Commit is the head that it had. It is empty where
                      there was no such branch.
                    type: string
                  content:
                    description: Content is Git's ID for what the path held. It is
                      empty where there was no such path.
                    type: string
                  turn:
                    description: Turn is the record's at that time.
                    format: int64
                    type: integer
                type: object
              turn:
                description: Turn is that of the last promotion which has an entry.
                format: int64
                type: integer
              uses:
                description: Uses are the images that the environment's files use.
                properties:
                  images:
                    description: Images are repositories, under every name that a
                      Bundle could give them.
                    items:
                      type: string
                    type: array
                  partial:
                    description: Partial is true where there may be others, since
                      not all could be rendered.
                    type: boolean
                  refresh:
                    description: Refresh is the Pipeline's annotation sluice.dev/refresh
                      as it was at that time.
                    type: string
                type: object
            type: object
            x-kubernetes-map-type: atomic
          spec:
            description: LedgerSpec says what a Ledger is about.
            properties:
              destination:
                description: Destination is what the Ledger is known by.
                properties:
                  branch:
                    description: Branch is deployed from. It is empty for the repository's
                      default branch.
                    type: string
                  path:
                    description: Path is the environment's folder, or the values file
                      that it names.
                    type: string
                  placement:
                    description: Placement is the tenant cluster, and empty for the
                      management cluster.
                    type: string
                  repository:
                    description: Repository is the host and path, which all of a repository's
                      URLs share.
                    type: string
                required:
                - path
                - repository
                type: object
              environment:
                description: Environment last had the destination. It follows a rename.
                type: string
              pipeline:
                description: Pipeline is the Pipeline's name.
                type: string
            required:
            - destination
            - environment
            - pipeline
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
