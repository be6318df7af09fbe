---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: subscriptions.sluice.dev
spec:
  group: sluice.dev
  names:
    categories:
    - sluice
    kind: Subscription
    listKind: SubscriptionList
    plural: subscriptions
    singular: subscription
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .spec.pipeline
      name: Pipeline
      type: string
    - jsonPath: .status.lastBundleCreated
      name: Bundle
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
          Subscription watches an image repository, a Helm chart or a Git branch, and creates
          a Bundle for each new artifact.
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
            description: SubscriptionSpec says what to watch and where its releases
              go.
            properties:
              chart:
                description: Chart is the Helm chart to watch.
                properties:
                  interval:
                    default: 5m
                    description: Interval is the time between polls.
                    maxLength: 32
                    pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                    type: string
                    x-kubernetes-validations:
                    - message: must be at least 1s
                      rule: duration(self) >= duration('1s')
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
                  semver:
                    description: Semver is a range, such as ">=1.2 <2", that versions
                      must lie in. The default is every final version.
                    maxLength: 256
                    type: string
                required:
                - repository
                type: object
              git:
                description: Git is the branch to watch.
                properties:
                  branch:
                    description: Branch defaults to the remote's HEAD.
                    maxLength: 255
                    type: string
                  interval:
                    default: 5m
                    description: Interval is the time between polls.
                    maxLength: 32
                    pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                    type: string
                    x-kubernetes-validations:
                    - message: must be at least 1s
                      rule: duration(self) >= duration('1s')
                  pathGlob:
                    description: |-
                      PathGlob leaves out the commits that change no file that it matches, and
                      none in a folder that it matches.
                    maxLength: 256
                    type: string
                  repoURL:
                    description: RepoURL is the repository's HTTPS or SSH address.
                    maxLength: 2048
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: may not hold a password; put it in the Secret that
                        secretRef names
                      rule: '!self.matches(''^[a-zA-Z+]+://[^/@]*:[^/@]*@'')'
                required:
                - repoURL
                type: object
              image:
                description: Image is the image repository to watch.
                properties:
                  interval:
                    default: 5m
                    description: Interval is the time between polls.
                    maxLength: 32
                    pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                    type: string
                    x-kubernetes-validations:
                    - message: must be at least 1s
                      rule: duration(self) >= duration('1s')
                  registry:
                    description: |-
                      Registry is the image's name without tag or digest. With http:// in front,
                      or on loopback, the registry is reached without TLS.
                    maxLength: 255
                    type: string
                    x-kubernetes-validations:
                    - message: must be an image name in lower case, without tag or
                        digest, such as registry.example/team/app
                      rule: self.matches('^((https?://)?([a-zA-Z0-9][a-zA-Z0-9.-]*|[[][0-9a-fA-F:]+[]])(:[0-9]+)?/)?[a-z0-9]+([._/-]+[a-z0-9]+)*$')
                  semver:
                    description: |-
                      Semver is a range, such as ">=1.2 <2", that tags must lie in. Pre-releases count
                      only in a range that names one, such as ">=1.0.0-0".
                    maxLength: 256
                    type: string
                  strategy:
                    default: semver
                    description: Strategy is how to tell which image is newer.
                    enum:
                    - semver
                    - lexical
                    - numeric
                    - newest
                    - digest
                    type: string
                  tagFilter:
                    description: |-
                      TagFilter is a regular expression that tags must match. It is not anchored. A group named order
                      picks the part that is sorted, and that semver applies to. For the strategy
                      digest the filter picks the one tag to follow, by default latest.
                    maxLength: 512
                    type: string
                  with:
                    description: |-
                      With names further repositories, as registry does. A tag is released once
                      all of them have it, and their images go in one Bundle.
                    items:
                      maxLength: 255
                      type: string
                      x-kubernetes-validations:
                      - message: must be an image name in lower case, without tag
                          or digest, such as registry.example/team/app
                        rule: self.matches('^((https?://)?([a-zA-Z0-9][a-zA-Z0-9.-]*|[[][0-9a-fA-F:]+[]])(:[0-9]+)?/)?[a-z0-9]+([._/-]+[a-z0-9]+)*$')
                    maxItems: 63
                    type: array
                    x-kubernetes-list-type: set
                required:
                - registry
                type: object
              pipeline:
                description: Pipeline names the Pipeline, in this namespace, that
                  the Bundles take.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              secretRef:
                description: |-
                  SecretRef names a Secret. For images and charts it has the key .dockerconfigjson,
                  or username and password, or token; and optionally ca.crt. For Git it has
                  the keys of a Pipeline's Secret. Its key webhookSecret admits calls to
                  /webhook/registry.
                properties:
                  name:
                    description: Name is the object's name.
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              type:
                description: Type is what is watched.
                enum:
                - image
                - chart
                - git
                type: string
            required:
            - pipeline
            - type
            type: object
            x-kubernetes-validations:
            - message: image is needed for type image, and only there
              rule: (self.type == 'image') == has(self.image)
            - message: git is needed for type git, and only there
              rule: (self.type == 'git') == has(self.git)
            - message: chart is needed for type chart, and only there
              rule: (self.type == 'chart') == has(self.chart)
          status:
            description: SubscriptionStatus says how far the source has been read.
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
              lastBundleCreated:
                description: LastBundleCreated names the latest Bundle, which may
                  since have been removed.
                type: string
              lastSeen:
                description: |-
                  LastSeen is the newest artifact that has been dealt with. Only what comes
                  after it is released.
                properties:
                  below:
                    description: |-
                      Below is the highest tag that was seen below this one, and empty if there was
                      none. If this one is deleted, only what comes after that is new.
                    type: string
                  builtAt:
                    description: BuiltAt is when the image was built, for the strategy
                      newest.
                    format: date-time
                    type: string
                  commit:
                    description: Commit is the commit.
                    type: string
                  digest:
                    description: Digest is the image's digest.
                    type: string
                  moves:
                    description: |-
                      Moves counts how often a tag was found with another digest. It tells a
                      tag's return to an earlier image from that image's first release.
                    format: int64
                    type: integer
                  released:
                    description: Released are the latest tags that were released,
                      oldest first.
                    items:
                      type: string
                    type: array
                  source:
                    description: Source is a hash of the part of the spec that gives
                      this place its meaning.
                    type: string
                  tag:
                    description: Tag is the image's tag, or the chart's version.
                    type: string
                  with:
                    description: With are the digests of the images in image.with.
                    items:
                      type: string
                    type: array
                required:
                - source
                type: object
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              passedOver:
                description: PassedOver counts the tags that match the filter and
                  were not released.
                items:
                  description: PassedOver is the tags that were not released for one
                    reason.
                  properties:
                    count:
                      description: Count is how many there are.
                      format: int32
                      type: integer
                    example:
                      description: Example is the one with the highest numbers in
                        it.
                      type: string
                    reason:
                      description: Reason is why, in one word.
                      type: string
                  required:
                  - count
                  - example
                  - reason
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - reason
                x-kubernetes-list-type: map
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
