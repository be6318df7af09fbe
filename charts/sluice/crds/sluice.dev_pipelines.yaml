---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: pipelines.sluice.dev
spec:
  group: sluice.dev
  names:
    categories:
    - sluice
    kind: Pipeline
    listKind: PipelineList
    plural: pipelines
    singular: pipeline
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .spec.paused
      name: Paused
      type: boolean
    - jsonPath: .status.summary
      name: Live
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
          Pipeline is the route that an application's releases take: a Git repository
          and the environments in it.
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
            description: PipelineSpec says where releases are written and in which
              order.
            properties:
              conventions:
                description: Conventions are the team's wording of commits and pull
                  requests.
                properties:
                  commitSubject:
                    description: CommitSubject is the first line of each commit. The
                      default is {{summary}}.
                    maxLength: 255
                    type: string
                  pullRequestLabels:
                    description: PullRequestLabels are put on each pull request as
                      it is opened.
                    items:
                      maxLength: 255
                      type: string
                    maxItems: 20
                    type: array
                    x-kubernetes-list-type: atomic
                  pullRequestTitle:
                    description: PullRequestTitle defaults to the commit's subject.
                    maxLength: 255
                    type: string
                type: object
              detailLimit:
                default: 3
                description: |-
                  DetailLimit is how many of the newest finished Bundles keep their Graph, PromotionSteps
                  and gate instances. Failures, rollbacks and Bundles that may still be needed always do.
                format: int32
                minimum: 1
                type: integer
              environments:
                description: Environments are the stops of a release, by default in
                  this order.
                items:
                  description: Environment is one stop of a Pipeline.
                  properties:
                    apply:
                      description: |-
                        Apply makes Sluice apply the landed commit itself. Leave it out where
                        Argo CD, Flux or something else syncs.
                      properties:
                        namespace:
                          description: Namespace is for objects that name none. The
                            default is the Pipeline's.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        prune:
                          default: true
                          description: Prune deletes what Sluice applied here before
                            and Git no longer holds.
                          type: boolean
                      type: object
                    approval:
                      default: auto
                      description: |-
                        Approval is how a change reaches the branch. With auto Sluice pushes it, and with manual it does so
                        once it is approved. With pr-review a person merges its pull request, and with pr-auto Sluice does.
                      enum:
                      - auto
                      - manual
                      - pr-review
                      - pr-auto
                      type: string
                    approvals:
                      description: |-
                        Approvals asks for several people, or for someone other than the release's
                        creator. It needs an approval other than auto.
                      properties:
                        count:
                          default: 1
                          description: Count is how many different people must approve.
                          format: int32
                          maximum: 10
                          minimum: 1
                          type: integer
                        excludeCreator:
                          description: ExcludeCreator does not count the user who
                            created the Bundle.
                          type: boolean
                        forgeAccounts:
                          additionalProperties:
                            type: string
                          description: |-
                            ForgeAccounts gives, for each Kubernetes user who creates Bundles, the forge's name
                            for the same person, so that excludeCreator can tell them from a reviewer. A user
                            that is no person, such as CI's service account, has the empty string.
                          maxProperties: 256
                          type: object
                      type: object
                    autoRollback:
                      description: AutoRollback tunes onHealthFailure.
                      properties:
                        failureThreshold:
                          default: 3
                          description: FailureThreshold is how many failed checks
                            in a row end a bake.
                          format: int32
                          minimum: 1
                          type: integer
                      type: object
                    bake:
                      description: Bake is how long the release must stay healthy
                        before it is verified.
                      properties:
                        duration:
                          description: Duration is the length in any unit.
                          maxLength: 32
                          pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                          type: string
                        minutes:
                          description: Minutes is the length in minutes.
                          format: int32
                          minimum: 1
                          type: integer
                        policy:
                          default: reset-on-alarm
                          description: Policy is what a lapse in health does.
                          enum:
                          - reset-on-alarm
                          - fail-on-alarm
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: give minutes or duration
                        rule: has(self.minutes) != has(self.duration)
                    delivery:
                      description: Delivery is another way to name Argo Rollouts or
                        Flagger as the health type.
                      properties:
                        delegate:
                          description: Delegate is another spelling of health.type.
                            With none it says nothing.
                          enum:
                          - none
                          - argoRollouts
                          - flagger
                          type: string
                      type: object
                    dependsOn:
                      description: |-
                        DependsOn names the environments that must have verified a release before
                        it comes here. The default is the environment listed before this one; an
                        empty list means none.
                      items:
                        description: 'EnvironmentName is the name of an environment:
                          a DNS label.'
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      maxItems: 100
                      type: array
                    health:
                      default: {}
                      description: Health is how the release is proved healthy.
                      properties:
                        allowIdle:
                          description: |-
                            AllowIdle accepts a release that nothing has run, such as a workload with no
                            replicas, or a config change that cannot be proved. The release is then shown
                            as unchecked.
                          type: boolean
                        argoRollouts:
                          description: ArgoRollouts is another spelling of resource,
                            and implies the type argoRollouts.
                          properties:
                            name:
                              description: Name is the object's name.
                              maxLength: 253
                              type: string
                            namespace:
                              description: Namespace is the object's namespace.
                              maxLength: 63
                              type: string
                          type: object
                        argocd:
                          description: ArgoCD is another spelling of resource, and
                            implies the type argocd.
                          properties:
                            name:
                              description: Name is the object's name.
                              maxLength: 253
                              type: string
                            namespace:
                              description: Namespace is the object's namespace.
                              maxLength: 63
                              type: string
                          type: object
                        cluster:
                          description: |-
                            Cluster names a Secret with the kubeconfig of the cluster to look in. The
                            default is the environment's placement.
                          maxLength: 253
                          type: string
                        flagger:
                          description: Flagger is another spelling of resource, and
                            implies the type flagger.
                          properties:
                            name:
                              description: Name is the object's name.
                              maxLength: 253
                              type: string
                            namespace:
                              description: Namespace is the object's namespace.
                              maxLength: 63
                              type: string
                          type: object
                        flux:
                          description: Flux is another spelling of resource, and implies
                            the type flux.
                          properties:
                            name:
                              description: Name is the object's name.
                              maxLength: 253
                              type: string
                            namespace:
                              description: Namespace is the object's namespace.
                              maxLength: 63
                              type: string
                          type: object
                        kubeconfigSecretRef:
                          description: KubeconfigSecretRef is another spelling of
                            cluster, which can name the key.
                          properties:
                            key:
                              description: Key defaults to the first of kubeconfig,
                                value and value.yaml that is there.
                              maxLength: 253
                              type: string
                            name:
                              description: Name is the object's name.
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                        labelSelector:
                          additionalProperties:
                            type: string
                          description: |-
                            LabelSelector checks every object of the resource's kind and namespace
                            that has these labels.
                          maxProperties: 32
                          minProperties: 1
                          type: object
                        resource:
                          description: Resource is the object to check.
                          properties:
                            kind:
                              description: |-
                                Kind defaults to Deployment, Application, Kustomization, Rollout or Canary,
                                by the health type. A kind implies its type.
                              enum:
                              - Deployment
                              - StatefulSet
                              - DaemonSet
                              - Application
                              - Kustomization
                              - HelmRelease
                              - Rollout
                              - Canary
                              type: string
                            name:
                              description: |-
                                Name defaults to <pipeline>-<environment> for Argo CD and Flux, and else to
                                the Pipeline's name.
                              maxLength: 253
                              type: string
                            namespace:
                              description: |-
                                Namespace defaults to argocd for Argo CD and flux-system for Flux, and else
                                to apply.namespace or the Pipeline's namespace.
                              maxLength: 63
                              type: string
                          type: object
                        timeout:
                          default: 10m
                          description: Timeout is how long the release may take to
                            become healthy.
                          maxLength: 32
                          pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                          type: string
                        type:
                          default: resource
                          description: |-
                            Type is what to ask. The default, resource, gives way to a type that
                            resource.kind, argocd, flux, argoRollouts, flagger or delivery.delegate implies.
                          enum:
                          - resource
                          - argocd
                          - flux
                          - argoRollouts
                          - flagger
                          - none
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: give health.resource.name or health.labelSelector,
                          not both
                        rule: '!(has(self.labelSelector) && has(self.resource) &&
                          has(self.resource.name))'
                      - message: give health.cluster or health.kubeconfigSecretRef,
                          not both
                        rule: '!(has(self.cluster) && has(self.kubeconfigSecretRef))'
                    labels:
                      additionalProperties:
                        type: string
                      description: Labels are for gates to read.
                      maxProperties: 64
                      type: object
                    layout:
                      description: Layout overrides git.layout.
                      enum:
                      - directory
                      - branch
                      type: string
                    name:
                      description: Name is unique in the Pipeline.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    onHealthFailure:
                      default: none
                      description: |-
                        OnHealthFailure is what else happens when the release fails its health
                        check. What is downstream always stops. With abort the release also stops wherever it is
                        not yet written, and with rollback Sluice restores the last good release.
                      enum:
                      - none
                      - abort
                      - rollback
                      type: string
                    path:
                      description: Path is the environment's folder. The default is
                        environments/<name>.
                      maxLength: 512
                      minLength: 1
                      type: string
                      x-kubernetes-validations:
                      - message: must be relative to the repository's root and may
                          not contain '..'
                        rule: '!self.startsWith(''/'') && !self.matches(''(^|/)[.][.](/|$)'')'
                    placement:
                      default: ManagementPlane
                      description: |-
                        Placement is where apply, health and Jobs look: ManagementPlane, or the name
                        of a Kubernetes cluster in this namespace.
                      maxLength: 63
                      pattern: ^(ManagementPlane|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$
                      type: string
                    renderedPath:
                      description: |-
                        RenderedPath is where the branch layout writes on the environment's branch. The default
                        is the environment's path, and a dot is the root.
                      maxLength: 512
                      minLength: 1
                      type: string
                      x-kubernetes-validations:
                      - message: must be relative to the repository's root and may
                          not contain '..'
                        rule: '!self.startsWith(''/'') && !self.matches(''(^|/)[.][.](/|$)'')'
                    review:
                      description: Review stops a change that brings new findings.
                      properties:
                        failOn:
                          default: none
                          description: FailOn is the least severe finding that stops
                            the promotion.
                          enum:
                          - none
                          - P0
                          - P1
                          - P2
                          - P3
                          type: string
                      type: object
                    shard:
                      description: Shard hands this environment to the controller
                        started with --shard NAME.
                      maxLength: 40
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    stepTimeoutSeconds:
                      description: |-
                        StepTimeoutSeconds fails a step that has not succeeded in this time. Steps
                        that wait for a merge, health, a bake or a gate have limits of their own.
                      format: int32
                      minimum: 0
                      type: integer
                    steps:
                      description: Steps are run in place of the default steps.
                      items:
                        description: Step is one step of a promotion.
                        properties:
                          uses:
                            description: Uses names a built-in step, or is any name
                              for a step with a webhook.
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          webhook:
                            description: Webhook makes this a custom step.
                            properties:
                              secretRef:
                                description: SecretRef names a Secret with the service's
                                  credentials.
                                properties:
                                  name:
                                    description: Name is the object's name.
                                    maxLength: 253
                                    minLength: 1
                                    type: string
                                required:
                                - name
                                type: object
                              timeoutSeconds:
                                default: 300
                                description: TimeoutSeconds is how long the service
                                  may take to answer pass or fail.
                                format: int32
                                minimum: 1
                                type: integer
                              url:
                                description: URL is where to POST.
                                maxLength: 2048
                                pattern: ^https?://[^\s/@]+(/\S*)?$
                                type: string
                            required:
                            - url
                            type: object
                          with:
                            description: With holds the step's inputs.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        required:
                        - uses
                        type: object
                      maxItems: 32
                      minItems: 1
                      type: array
                      x-kubernetes-validations:
                      - message: 'steps must keep this order: git-clone, the edits,
                          kustomize-build or helm-template, review, git-commit, git-push,
                          open-pr, wait-for-merge, apply, health-check'
                        rule: 'self.map(s, {''git-clone'': 1, ''config-merge'': 2,
                          ''kustomize-set-image'': 2, ''helm-set-image'': 2, ''yaml-set-image'':
                          2, ''format'': 2, ''kustomize-build'': 3, ''helm-template'':
                          3, ''review'': 4, ''git-commit'': 5, ''git-push'': 6, ''open-pr'':
                          7, ''wait-for-merge'': 8, ''apply'': 9, ''health-check'':
                          10}[?s.uses].orValue(0)).filter(stage, stage > 0).isSorted()'
                      - message: steps must include git-clone, git-commit and git-push,
                          once each
                        rule: '[''git-clone'', ''git-commit'', ''git-push''].all(name,
                          self.exists_one(s, s.uses == name))'
                    supersede:
                      default: unlessApproved
                      description: Supersede says whether a newer Bundle may replace
                        one that waits here.
                      enum:
                      - unlessApproved
                      - always
                      - never
                      type: string
                    update:
                      default: {}
                      description: Update is how the release is written into the environment's
                        files.
                      properties:
                        edits:
                          description: |-
                            Edits are places that hold an image's version: those that the strategy
                            cannot reach, or those to change where only some are to be.
                          items:
                            description: Edit is a place in a file that holds an image's
                              version.
                            properties:
                              artifact:
                                description: Artifact is the image's or the chart's
                                  repository, as a Bundle names it.
                                maxLength: 512
                                minLength: 1
                                type: string
                              file:
                                description: File is sought from the environment's
                                  folder, and then from the repository's root.
                                maxLength: 512
                                minLength: 1
                                type: string
                              match:
                                description: Match is a regular expression with one
                                  group, which is replaced in every match.
                                maxLength: 512
                                minLength: 1
                                type: string
                              path:
                                description: Path leads to the value in a YAML or
                                  JSON file, such as .images[0].newTag.
                                maxLength: 512
                                minLength: 1
                                type: string
                              value:
                                default: tag
                                description: 'Value is what is written: the tag, the
                                  digest or the whole reference.'
                                enum:
                                - tag
                                - digest
                                - reference
                                type: string
                            required:
                            - artifact
                            - file
                            type: object
                            x-kubernetes-validations:
                            - message: needs path or match, and not both
                              rule: has(self.path) != has(self.match)
                          maxItems: 64
                          type: array
                        helm:
                          description: Helm says where the values are.
                          properties:
                            chart:
                              description: |-
                                Chart is the chart to render: its folder from the repository's root, or
                                ADDRESS@VERSION for a remote one. The default is the environment's folder,
                                if that holds a Chart.yaml.
                              maxLength: 512
                              type: string
                            imagePathTemplate:
                              default: .image.tag
                              description: |-
                                ImagePathTemplate is where the tag goes when images is empty. A chart that
                                can be rendered needs neither.
                              maxLength: 512
                              type: string
                            images:
                              description: Images says where each image's tag and
                                digest go.
                              items:
                                description: HelmImage ties an image to its place
                                  in the values.
                                properties:
                                  digestPath:
                                    description: DigestPath is the values path of
                                      the digest.
                                    type: string
                                  repository:
                                    description: Repository is the image as a Bundle
                                      names it.
                                    minLength: 1
                                    type: string
                                  tagPath:
                                    description: TagPath is the values path of the
                                      tag, such as .api.image.tag.
                                    type: string
                                required:
                                - repository
                                type: object
                                x-kubernetes-validations:
                                - message: needs tagPath or digestPath
                                  rule: has(self.tagPath) || has(self.digestPath)
                              maxItems: 64
                              type: array
                            releaseName:
                              description: |-
                                ReleaseName is the release's name in rendering. The default is
                                <pipeline>-<environment>.
                              maxLength: 53
                              type: string
                            valuesFile:
                              default: values.yaml
                              description: |-
                                ValuesFile is the file to edit, from the environment's folder: plain
                                values, a Flux HelmRelease or an Argo CD Application.
                              maxLength: 512
                              type: string
                          type: object
                        strategy:
                          default: kustomize
                          description: |-
                            Strategy is kustomize for an overlay, helm for a values file, or yaml for
                            plain manifests.
                          enum:
                          - kustomize
                          - helm
                          - yaml
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: 'update.helm needs update.strategy: helm'
                        rule: '!has(self.helm) || (has(self.strategy) && self.strategy
                          == ''helm'')'
                    waitForMergeTimeout:
                      description: |-
                        WaitForMergeTimeout fails a promotion that has waited this long for a merge or
                        an approval, and closes its pull request. The default is to wait for ever.
                      maxLength: 32
                      pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                      type: string
                    wave:
                      description: |-
                        Wave groups environments that are promoted side by side. A wave waits for
                        the previous one; the first waits for the environment listed before it.
                      format: int32
                      minimum: 0
                      type: integer
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: steps must include review, since review.failOn is set
                    rule: '!has(self.steps) || self.?review.?failOn.orValue(''none'')
                      == ''none'' || self.steps.exists(s, s.uses == ''review'')'
                  - message: steps must include open-pr and wait-for-merge, since
                      approval asks for a pull request
                    rule: has(self.approval) && self.approval == 'manual' || (!has(self.steps)
                      || !has(self.approval) || self.approval == 'auto' || (self.steps.exists(s,
                      s.uses == 'open-pr') && self.steps.exists(s, s.uses == 'wait-for-merge')))
                maxItems: 100
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              git:
                description: Git is the repository that holds the environments.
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
              historyLimit:
                default: 50
                description: |-
                  HistoryLimit is how many finished Bundles are kept. Those that are live,
                  or that an environment would roll back to, are never removed.
                format: int32
                minimum: 1
                type: integer
              maxConcurrentPromotions:
                description: |-
                  MaxConcurrentPromotions caps how many Bundles are Promoting at once; the
                  others stay Available and start in order. One that waits at a gate counts. Zero means no cap.
                format: int32
                minimum: 0
                type: integer
              paused:
                description: Paused stops every write that has not yet been made.
                type: boolean
              remoteSources:
                description: RemoteSources are the credentials for private bases,
                  charts and submodules, and for images' signatures.
                items:
                  description: RemoteSource binds a Secret to the addresses that it
                    may be sent to.
                  properties:
                    secretRef:
                      description: |-
                        SecretRef names a Secret with the key token; username and password; or
                        .dockerconfigjson.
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
                      description: URL is a prefix of the addresses, in whole path
                        segments.
                      maxLength: 2048
                      pattern: ^(https?|oci)://[^/@\s?#]+(/[^\s?#]*)?$
                      type: string
                  required:
                  - secretRef
                  - url
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - url
                x-kubernetes-list-type: map
              serviceAccountName:
                default: default
                description: |-
                  ServiceAccountName is whose rights apply to applies and health reads.
                  Naming another than "default" needs the RBAC verb "use" on it.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              sources:
                description: Sources are where images are built from, so that a promotion
                  can list its commits.
                items:
                  description: Source names the repository that an image is built
                    from.
                  properties:
                    image:
                      description: Image is the image's name without tag or digest.
                      maxLength: 255
                      type: string
                      x-kubernetes-validations:
                      - message: must be an image name in lower case, without tag
                          or digest, such as registry.example/team/app
                        rule: self.matches('^(([a-zA-Z0-9][a-zA-Z0-9.-]*|[[][0-9a-fA-F:]+[]])(:[0-9]+)?/)?[a-z0-9]+([._/-]+[a-z0-9]+)*$')
                    pathGlob:
                      description: PathGlob keeps only the commits that change a file
                        at or below a match.
                      maxLength: 256
                      type: string
                    secretRef:
                      description: SecretRef names a Secret with the same keys as
                        that of git.secretRef.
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
                          secretRef names
                        rule: '!self.matches(''^[a-zA-Z+]+://[^/@]*:[^/@]*@'')'
                  required:
                  - image
                  - url
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - image
                x-kubernetes-list-type: map
            required:
            - environments
            - git
            type: object
          status:
            description: PipelineStatus says what is live where.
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
                description: Environments are in the order of the spec.
                items:
                  description: PipelineEnvironmentStatus is the state of one environment.
                  properties:
                    bundle:
                      description: Bundle is the Bundle's name.
                      type: string
                    commit:
                      description: Commit is the commit that carries the release.
                      type: string
                    completedAt:
                      description: CompletedAt is when the verdict came.
                      format: date-time
                      type: string
                    config:
                      description: Config is the start of the config commit, where
                        the version is an earlier image's.
                      type: string
                    delivery:
                      description: Delivery is worked out from the Ledger's entries.
                      properties:
                        deployments:
                          description: Deployments is how many releases were written
                            and got a verdict.
                          format: int32
                          type: integer
                        failurePercent:
                          description: FailurePercent is the share that failed here
                            or were rolled back.
                          format: int32
                          type: integer
                        interval:
                          description: 'Interval is the median time between them:
                            the inverse of their frequency.'
                          maxLength: 32
                          pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                          type: string
                        leadTime:
                          description: LeadTime is the median time from a release's
                            build to its verification.
                          maxLength: 32
                          pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                          type: string
                        timeToRestore:
                          description: TimeToRestore is the median time from a failure
                            to the next verified release.
                          maxLength: 32
                          pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                          type: string
                      required:
                      - deployments
                      - failurePercent
                      type: object
                    failed:
                      description: Failed are up to five other releases that failed
                        here, and that nothing has made up for.
                      items:
                        description: ReleaseStatus is how far one Bundle has come
                          in one environment.
                        properties:
                          bundle:
                            description: Bundle is the Bundle's name.
                            type: string
                          commit:
                            description: Commit is the commit that carries the release.
                            type: string
                          completedAt:
                            description: CompletedAt is when the verdict came.
                            format: date-time
                            type: string
                          config:
                            description: Config is the start of the config commit,
                              where the version is an earlier image's.
                            type: string
                          found:
                            description: Found is true for what was found in Git.
                              It has no Bundle, and is unchecked.
                            type: boolean
                          message:
                            description: Message says what is happening, or what to
                              look at.
                            type: string
                          phase:
                            description: Phase is the PromotionStep's phase; Pending
                              before there is one.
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
                            description: Reason is the cause of the phase, in one
                              word.
                            type: string
                          stalled:
                            description: Stalled is true while someone has to change
                              something.
                            type: boolean
                          version:
                            description: Version is the Bundle's version.
                            type: string
                        type: object
                      type: array
                    found:
                      description: Found is true for what was found in Git. It has
                        no Bundle, and is unchecked.
                      type: boolean
                    incoming:
                      description: |-
                        Incoming is the newest release that has reached this environment and has
                        not been written.
                      properties:
                        bundle:
                          description: Bundle is the Bundle's name.
                          type: string
                        commit:
                          description: Commit is the commit that carries the release.
                          type: string
                        completedAt:
                          description: CompletedAt is when the verdict came.
                          format: date-time
                          type: string
                        config:
                          description: Config is the start of the config commit, where
                            the version is an earlier image's.
                          type: string
                        found:
                          description: Found is true for what was found in Git. It
                            has no Bundle, and is unchecked.
                          type: boolean
                        message:
                          description: Message says what is happening, or what to
                            look at.
                          type: string
                        phase:
                          description: Phase is the PromotionStep's phase; Pending
                            before there is one.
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
                          description: Stalled is true while someone has to change
                            something.
                          type: boolean
                        version:
                          description: Version is the Bundle's version.
                          type: string
                      type: object
                    live:
                      description: |-
                        Live is the last release that was seen running, or what was found in Git
                        since. Its version is an image's, also after a release of configuration.
                      properties:
                        bundle:
                          description: Bundle is the Bundle's name.
                          type: string
                        commit:
                          description: Commit is the commit that carries the release.
                          type: string
                        completedAt:
                          description: CompletedAt is when the verdict came.
                          format: date-time
                          type: string
                        config:
                          description: Config is the start of the config commit, where
                            the version is an earlier image's.
                          type: string
                        found:
                          description: Found is true for what was found in Git. It
                            has no Bundle, and is unchecked.
                          type: boolean
                        message:
                          description: Message says what is happening, or what to
                            look at.
                          type: string
                        phase:
                          description: Phase is the PromotionStep's phase; Pending
                            before there is one.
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
                          description: Stalled is true while someone has to change
                            something.
                          type: boolean
                        version:
                          description: Version is the Bundle's version.
                          type: string
                      type: object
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
                    rolledBack:
                      description: |-
                        RolledBack is the release that failed here and was rolled back. It stays until
                        another release is verified here, or is found in Git.
                      properties:
                        bundle:
                          description: Bundle is the Bundle's name.
                          type: string
                        commit:
                          description: Commit is the commit that carries the release.
                          type: string
                        completedAt:
                          description: CompletedAt is when the verdict came.
                          format: date-time
                          type: string
                        config:
                          description: Config is the start of the config commit, where
                            the version is an earlier image's.
                          type: string
                        found:
                          description: Found is true for what was found in Git. It
                            has no Bundle, and is unchecked.
                          type: boolean
                        message:
                          description: Message says what is happening, or what to
                            look at.
                          type: string
                        phase:
                          description: Phase is the PromotionStep's phase; Pending
                            before there is one.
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
                        rollback:
                          description: Rollback names the rollback's Bundle.
                          type: string
                        stalled:
                          description: Stalled is true while someone has to change
                            something.
                          type: boolean
                        version:
                          description: Version is the Bundle's version.
                          type: string
                      required:
                      - rollback
                      type: object
                    stalled:
                      description: Stalled is true while someone has to change something.
                      type: boolean
                    uses:
                      description: Uses are the images that the environment's files
                        used when Git was last read.
                      properties:
                        images:
                          description: Images are repositories, under every name that
                            a Bundle could give them.
                          items:
                            type: string
                          type: array
                        partial:
                          description: Partial is true where there may be others,
                            since not all could be rendered.
                          type: boolean
                        refresh:
                          description: Refresh is the Pipeline's annotation sluice.dev/refresh
                            as it was at that time.
                          type: string
                      type: object
                    version:
                      description: Version is the Bundle's version.
                      type: string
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
              policyNamespaces:
                description: PolicyNamespaces are where the organisation's gates are.
                items:
                  type: string
                type: array
              summary:
                description: Summary is the version that each environment was last
                  given, on one line.
                type: string
            type: object
            x-kubernetes-map-type: atomic
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: metadata.name may have at most 63 characters
          rule: self.metadata.name.size() <= 63
    served: true
    storage: true
    subresources:
      status: {}
