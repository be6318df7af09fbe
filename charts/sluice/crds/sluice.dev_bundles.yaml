---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: bundles.sluice.dev
spec:
  group: sluice.dev
  names:
    categories:
    - sluice
    kind: Bundle
    listKind: BundleList
    plural: bundles
    singular: bundle
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.pipeline
      name: Pipeline
      type: string
    - jsonPath: .status.version
      name: Version
      type: string
    - jsonPath: .status.phase
      name: Phase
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
        description: 'Bundle is one release: the artifacts that travel through a Pipeline
          together.'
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
            description: BundleSpec is a release. It cannot be changed.
            properties:
              charts:
                description: Charts are the release's Helm charts. With no images,
                  the first gives its version.
                items:
                  description: ChartVersion is one version of a published Helm chart.
                  properties:
                    repository:
                      description: |-
                        Repository is the chart's address, which ends in its name: oci://HOST/NAME in a
                        registry, or https://HOST/NAME in a chart repository.
                      maxLength: 512
                      type: string
                      x-kubernetes-validations:
                      - message: must be oci://HOST/NAME or https://HOST/NAME, with
                          no version and no login
                        rule: self.matches('^(oci|https?)://([a-zA-Z0-9][a-zA-Z0-9.-]*|[[][0-9a-fA-F:]+[]])(:[0-9]+)?(/[a-zA-Z0-9_~%+-][a-zA-Z0-9._~%+-]*)+$')
                    version:
                      description: Version is exact, such as 1.2.3.
                      maxLength: 128
                      type: string
                      x-kubernetes-validations:
                      - message: must be an exact version, such as 1.2.3
                        rule: self.matches('^v?(0|[1-9][0-9]*)[.](0|[1-9][0-9]*)[.](0|[1-9][0-9]*)(-[0-9A-Za-z-]+([.][0-9A-Za-z-]+)*)?([+][0-9A-Za-z-]+([.][0-9A-Za-z-]+)*)?$')
                  required:
                  - repository
                  - version
                  type: object
                maxItems: 16
                minItems: 1
                type: array
                x-kubernetes-validations:
                - message: names a repository twice
                  rule: self.all(a, self.exists_one(b, b.repository == a.repository))
              configRef:
                description: ConfigRef is a commit whose change is merged into each
                  environment's folder.
                properties:
                  commitSHA:
                    description: CommitSHA is the commit's ID.
                    maxLength: 40
                    pattern: ^[0-9a-f]{7,40}$
                    type: string
                  gitRepo:
                    description: GitRepo defaults to the Pipeline's repository.
                    maxLength: 2048
                    type: string
                    x-kubernetes-validations:
                    - message: may not hold a password
                      rule: '!self.matches(''^[a-zA-Z+]+://[^/@]*:[^/@]*@'')'
                required:
                - commitSHA
                type: object
              images:
                description: Images are the release's container images. The first
                  gives its version.
                items:
                  description: Image is one container image of a release.
                  properties:
                    digest:
                      description: 'Digest pins the image''s content. It starts with
                        sha256: or sha512:.'
                      maxLength: 135
                      pattern: ^(sha256:[a-f0-9]{64}|sha512:[a-f0-9]{128})$
                      type: string
                    repository:
                      description: Repository is the image's name in lower case, without
                        tag or digest.
                      maxLength: 255
                      type: string
                      x-kubernetes-validations:
                      - message: must be an image name in lower case, without tag
                          or digest, such as registry.example/team/app
                        rule: self.matches('^(([a-zA-Z0-9][a-zA-Z0-9.-]*|[[][0-9a-fA-F:]+[]])(:[0-9]+)?/)?[a-z0-9]+([._/-]+[a-z0-9]+)*$')
                    tag:
                      description: Tag is the image's tag. Quote one that looks like
                        a number.
                      maxLength: 128
                      pattern: ^[A-Za-z0-9_][A-Za-z0-9_.-]*$
                      type: string
                  required:
                  - repository
                  type: object
                  x-kubernetes-validations:
                  - message: needs a tag or a digest
                    rule: has(self.tag) || has(self.digest)
                maxItems: 64
                minItems: 1
                type: array
                x-kubernetes-validations:
                - message: names a repository twice
                  rule: self.all(a, self.exists_one(b, b.repository == a.repository))
              intent:
                description: Intent says how far the release goes, and how urgently.
                properties:
                  preempt:
                    description: |-
                      Preempt takes each environment at once from an older Bundle that holds it.
                      It ignores maxConcurrentPromotions. Gates still apply.
                    type: boolean
                  skipEnvironments:
                    description: |-
                      SkipEnvironments are those to leave out. Skipping one that has an organisation gate
                      needs an organisation gate that permits it.
                    items:
                      description: 'EnvironmentName is the name of an environment:
                        a DNS label.'
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    maxItems: 100
                    type: array
                  startAfter:
                    description: |-
                      StartAfter leaves out this environment and those before it. The Bundle starts
                      only once the environment's Ledger has all of its artifacts verified, at one time.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  targetEnvironment:
                    description: |-
                      TargetEnvironment ends the release at this environment, after those that
                      it depends on.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                type: object
              pipeline:
                description: Pipeline names the Pipeline, in this namespace, that
                  the release takes.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              provenance:
                description: Provenance says where the release came from.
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
              type:
                default: image
                description: Type is what the Bundle carries. A mixed one has several
                  of the others.
                enum:
                - image
                - chart
                - config
                - mixed
                type: string
            required:
            - pipeline
            type: object
            x-kubernetes-validations:
            - message: a Bundle's spec cannot be changed; create another Bundle
              rule: self == oldSelf
            - message: images is needed for the types image and mixed, unless there
                are charts, and not allowed for config
              rule: has(self.charts) && self.type != 'config' || (has(self.images)
                == (self.type != 'config'))
            - message: configRef is needed for the types config and mixed, and not
                allowed for image; with charts, only config needs it
              rule: has(self.charts) && !has(self.configRef) && self.type != 'config'
                || (has(self.configRef) == (self.type != 'image'))
          status:
            default:
              phase: Available
            description: BundleStatus is a release's progress.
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
              environments:
                description: Environments are those on the Bundle's route.
                items:
                  description: BundleEnvironmentStatus is a release's progress in
                    one environment.
                  properties:
                    commit:
                      description: Commit is the commit that carries the release.
                      type: string
                    completedAt:
                      description: CompletedAt is when the verdict came.
                      format: date-time
                      type: string
                    message:
                      description: Message says what is happening, or what to look
                        at.
                      type: string
                    name:
                      description: Name is the environment's name.
                      type: string
                    phase:
                      description: Phase is the PromotionStep's phase; Pending before
                        there is one.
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
                    reason:
                      description: Reason is the cause of the phase, in one word.
                      type: string
                    stalled:
                      description: Stalled is true while someone has to change something.
                      type: boolean
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              phase:
                description: Phase is how far the Bundle has come.
                enum:
                - Available
                - Promoting
                - Verified
                - Failed
                - Superseded
                type: string
              rollback:
                description: Rollback is true if the Bundle counts as a rollback,
                  which provenance.rollbackOf alone does not prove.
                type: boolean
              sequence:
                description: 'Sequence orders the Bundles of a Pipeline: the higher,
                  the newer.'
                format: int64
                type: integer
              signatures:
                description: Signatures has an entry for each gate with verify on
                  the Bundle's route.
                items:
                  description: GateSignatures is what has been verified of a Bundle's
                    images for one gate.
                  properties:
                    gate:
                      description: Gate is NAMESPACE/NAME.
                      type: string
                    images:
                      description: Images are the Bundle's that have a digest.
                      items:
                        description: ImageSignature is the verdict on one image.
                        properties:
                          attestations:
                            description: Attestations are those by the same signer.
                              They are read only for a gate whose expression uses
                              them.
                            items:
                              description: Attestation is a signed statement about
                                an image.
                              properties:
                                predicate:
                                  description: Predicate is the statement in JSON.
                                    It is left out if it is too large to keep.
                                  type: string
                                predicateType:
                                  description: PredicateType is a URI that says what
                                    kind of statement it is.
                                  type: string
                              required:
                              - predicateType
                              type: object
                            type: array
                          image:
                            description: Image is REPOSITORY@DIGEST.
                            type: string
                          message:
                            description: Message names the signer or the cause.
                            type: string
                          reason:
                            description: Reason is Signed, or says why the image does
                              not count as signed.
                            type: string
                          tagMatched:
                            description: TagMatched says that the image has been found
                              signed, with its tag on this digest. The tag may then
                              move on.
                            type: boolean
                        required:
                        - image
                        - message
                        - reason
                        type: object
                      type: array
                    keys:
                      description: Keys is a hash of the public keys that were used.
                      type: string
                    request:
                      description: |-
                        Request is a hash of what the gate asked. The record counts only while it asks the same.
                        It is emptied when the keys change.
                      type: string
                  required:
                  - gate
                  - request
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - gate
                x-kubernetes-list-type: map
              version:
                description: |-
                  Version is the first image's tag or the start of its digest; or else the first
                  chart's version, or the start of the config commit.
                type: string
            type: object
            x-kubernetes-map-type: atomic
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .spec.pipeline
    - jsonPath: .status.phase
    served: true
    storage: true
    subresources:
      status: {}
