---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: prstatuses.sluice.dev
spec:
  group: sluice.dev
  names:
    categories:
    - sluice
    kind: PRStatus
    listKind: PRStatusList
    plural: prstatuses
    singular: prstatus
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.bundle
      name: Bundle
      type: string
    - jsonPath: .spec.environment
      name: Environment
      type: string
    - jsonPath: .status.open
      name: Open
      type: boolean
    - jsonPath: .status.merged
      name: Merged
      type: boolean
    - jsonPath: .status.approvalCount
      name: Approvals
      type: integer
    - jsonPath: .spec.url
      name: URL
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          PRStatus is what the forge last said about a promotion's pull request. Only the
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
            description: PRStatusSpec names the pull request.
            properties:
              attempt:
                description: Attempt is the promotion's.
                format: int32
                type: integer
              base:
                description: Base is the branch that it is to be merged into.
                type: string
              branch:
                description: Branch holds the change.
                type: string
              bundle:
                description: Bundle is the Bundle's name.
                type: string
              bundleUID:
                description: BundleUID is the Bundle's UID.
                type: string
              commit:
                description: Commit is the change, once it has been pushed.
                type: string
              environment:
                description: Environment is the environment's name.
                type: string
              git:
                description: Git is the repository.
                properties:
                  apiURL:
                    description: APIURL is the forge's API, where that cannot be told
                      from the URL.
                    maxLength: 2048
                    pattern: ^https?://[^@\s]+$
                    type: string
                  author:
                    description: Author is who the commits are from. The default is
                      Sluice, at sluice@sluice.invalid.
                    properties:
                      email:
                        description: Email is the author's address.
                        maxLength: 254
                        pattern: ^[^<> \x00-\x1f]*$
                        type: string
                      name:
                        description: Name is the author's name.
                        maxLength: 128
                        pattern: ^[^<>\x00-\x1f]*$
                        type: string
                    type: object
                  branch:
                    description: Branch defaults to the remote's HEAD.
                    maxLength: 255
                    type: string
                  layout:
                    description: |-
                      Layout is the default for the environments. With directory, the default, Sluice edits
                      their folders. With branch it also writes their rendered YAML to the branch env/<name>.
                    enum:
                    - directory
                    - branch
                    type: string
                  provider:
                    description: |-
                      Provider is the forge that hosts the repository, or git for none. It is
                      inferred for the well-known hosts.
                    enum:
                    - github
                    - gitlab
                    - gitea
                    - forgejo
                    - azuredevops
                    - bitbucket
                    - git
                    type: string
                  secretRef:
                    description: |-
                      SecretRef names a Secret with the key token; username and password; identity
                      and known_hosts; or githubAppID, githubAppInstallationID and
                      githubAppPrivateKey. It may also hold ca.crt, webhookSecret and signingKey.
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
                    description: URL is the repository's HTTPS or SSH address.
                    maxLength: 2048
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: may not hold a password; put it in the Secret that
                        git.secretRef names
                      rule: '!self.matches(''^[a-zA-Z+]+://[^/@]*:[^/@]*@'')'
                required:
                - url
                type: object
              mergedBy:
                description: MergedBy is who merged or approved it.
                type: string
              number:
                description: Number is the forge's, and zero where there is no forge.
                format: int64
                type: integer
              pipeline:
                description: Pipeline is the Pipeline's name.
                type: string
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
            - bundle
            - bundleUID
            - environment
            - git
            - pipeline
            type: object
          status:
            description: PRStatusStatus is the state of a pull request.
            properties:
              approvalCount:
                description: ApprovalCount counts the reviewers who have write access,
                  and whose latest review approves.
                format: int32
                type: integer
              approved:
                description: Approved is true while it has an approval and nobody
                  asks for changes.
                type: boolean
              checkRun:
                description: |-
                  CheckRun names the run of checks that counts for that commit, where the forge can
                  start another: on GitLab, the pipeline's ID.
                type: string
              closed:
                description: Closed is true if it ended without that.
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
              conflicted:
                description: Conflicted is true while it cannot be merged into its
                  base.
                type: boolean
              handledRefresh:
                description: HandledRefresh is the value of sluice.dev/refresh at
                  the last reading.
                type: string
              headCommit:
                description: HeadCommit is the tip of its branch.
                type: string
              mergeCommit:
                description: MergeCommit is the commit that landed on the base.
                type: string
              mergeGroups:
                description: MergeGroups are the commits that a merge queue has made
                  of it.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              merged:
                description: Merged is true once its base has got the release.
                type: boolean
              mergedAt:
                description: MergedAt is when it was merged.
                format: date-time
                type: string
              mergedBy:
                description: MergedBy is the forge's name for who merged it.
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              open:
                description: Open is true until it is merged or closed.
                type: boolean
              reviewers:
                description: Reviewers are the first 20 reviewers who are counted,
                  by name.
                items:
                  description: Reviewer is someone whose latest review of a pull request
                    approves.
                  properties:
                    comment:
                      description: Comment is what they wrote with the approval, cut
                        to 256 bytes.
                      type: string
                    name:
                      description: Name is the forge's name for them.
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 20
                type: array
              uncounted:
                description: Uncounted names the first 20 who approve, and are not
                  known to have write access.
                items:
                  type: string
                maxItems: 20
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .spec.pipeline
    served: true
    storage: true
    subresources:
      status: {}
