apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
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
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              conventions:
                properties:
                  commitSubject:
                    maxLength: 255
                    type: string
                  pullRequestLabels:
                    items:
                      maxLength: 255
                      type: string
                    maxItems: 20
                    type: array
                    x-kubernetes-list-type: atomic
                  pullRequestTitle:
                    maxLength: 255
                    type: string
                type: object
              detailLimit:
                default: 3
                format: int32
                minimum: 1
                type: integer
              environments:
                items:
                  properties:
                    apply:
                      properties:
                        namespace:
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        prune:
                          default: true
                          type: boolean
                      type: object
                    approval:
                      default: auto
                      enum:
                      - auto
                      - manual
                      - pr-review
                      - pr-auto
                      type: string
                    approvals:
                      properties:
                        count:
                          default: 1
                          format: int32
                          maximum: 10
                          minimum: 1
                          type: integer
                        excludeCreator:
                          type: boolean
                        forgeAccounts:
                          additionalProperties:
                            type: string
                          maxProperties: 256
                          type: object
                      type: object
                    autoRollback:
                      properties:
                        failureThreshold:
                          default: 3
                          format: int32
                          minimum: 1
                          type: integer
                      type: object
                    bake:
                      properties:
                        duration:
                          maxLength: 32
                          pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                          type: string
                        minutes:
                          format: int32
                          minimum: 1
                          type: integer
                        policy:
                          default: reset-on-alarm
                          enum:
                          - reset-on-alarm
                          - fail-on-alarm
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: give minutes or duration
                        rule: has(self.minutes) != has(self.duration)
                    delivery:
                      properties:
                        delegate:
                          enum:
                          - none
                          - argoRollouts
                          - flagger
                          type: string
                      type: object
                    dependsOn:
                      items:
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      maxItems: 100
                      type: array
                    health:
                      default: {}
                      properties:
                        allowIdle:
                          type: boolean
                        argoRollouts:
                          properties:
                            name:
                              maxLength: 253
                              type: string
                            namespace:
                              maxLength: 63
                              type: string
                          type: object
                        argocd:
                          properties:
                            name:
                              maxLength: 253
                              type: string
                            namespace:
                              maxLength: 63
                              type: string
                          type: object
                        cluster:
                          maxLength: 253
                          type: string
                        flagger:
                          properties:
                            name:
                              maxLength: 253
                              type: string
                            namespace:
                              maxLength: 63
                              type: string
                          type: object
                        flux:
                          properties:
                            name:
                              maxLength: 253
                              type: string
                            namespace:
                              maxLength: 63
                              type: string
                          type: object
                        kubeconfigSecretRef:
                          properties:
                            key:
                              maxLength: 253
                              type: string
                            name:
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                        labelSelector:
                          additionalProperties:
                            type: string
                          maxProperties: 32
                          minProperties: 1
                          type: object
                        resource:
                          properties:
                            kind:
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
                              maxLength: 253
                              type: string
                            namespace:
                              maxLength: 63
                              type: string
                          type: object
                        timeout:
                          default: 10m
                          maxLength: 32
                          pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                          type: string
                        type:
                          default: resource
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
                      maxProperties: 64
                      type: object
                    layout:
                      enum:
                      - directory
                      - branch
                      type: string
                    name:
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    onHealthFailure:
                      default: none
                      enum:
                      - none
                      - abort
                      - rollback
                      type: string
                    path:
                      maxLength: 512
                      minLength: 1
                      type: string
                      x-kubernetes-validations:
                      - message: must be relative to the repository's root and may
                          not contain '..'
                        rule: '!self.startsWith(''/'') && !self.matches(''(^|/)[.][.](/|$)'')'
                    placement:
                      default: ManagementPlane
                      maxLength: 63
                      pattern: ^(ManagementPlane|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$
                      type: string
                    renderedPath:
                      maxLength: 512
                      minLength: 1
                      type: string
                      x-kubernetes-validations:
                      - message: must be relative to the repository's root and may
                          not contain '..'
                        rule: '!self.startsWith(''/'') && !self.matches(''(^|/)[.][.](/|$)'')'
                    review:
                      properties:
                        failOn:
                          default: none
                          enum:
                          - none
                          - P0
                          - P1
                          - P2
                          - P3
                          type: string
                      type: object
                    shard:
                      maxLength: 40
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    stepTimeoutSeconds:
                      format: int32
                      minimum: 0
                      type: integer
                    steps:
                      items:
                        properties:
                          uses:
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          webhook:
                            properties:
                              secretRef:
                                properties:
                                  name:
                                    maxLength: 253
                                    minLength: 1
                                    type: string
                                required:
                                - name
                                type: object
                              timeoutSeconds:
                                default: 300
                                format: int32
                                minimum: 1
                                type: integer
                              url:
                                maxLength: 2048
                                pattern: ^https?://[^\s/@]+(/\S*)?$
                                type: string
                            required:
                            - url
                            type: object
                          with:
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
                      enum:
                      - unlessApproved
                      - always
                      - never
                      type: string
                    update:
                      default: {}
                      properties:
                        edits:
                          items:
                            properties:
                              artifact:
                                maxLength: 512
                                minLength: 1
                                type: string
                              file:
                                maxLength: 512
                                minLength: 1
                                type: string
                              match:
                                maxLength: 512
                                minLength: 1
                                type: string
                              path:
                                maxLength: 512
                                minLength: 1
                                type: string
                              value:
                                default: tag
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
                          properties:
                            chart:
                              maxLength: 512
                              type: string
                            imagePathTemplate:
                              default: .image.tag
                              maxLength: 512
                              type: string
                            images:
                              items:
                                properties:
                                  digestPath:
                                    type: string
                                  repository:
                                    minLength: 1
                                    type: string
                                  tagPath:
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
                              maxLength: 53
                              type: string
                            valuesFile:
                              default: values.yaml
                              maxLength: 512
                              type: string
                          type: object
                        strategy:
                          default: kustomize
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
                      maxLength: 32
                      pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                      type: string
                    wave:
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
                properties:
                  apiURL:
                    maxLength: 2048
                    pattern: ^https?://[^@\s]+$
                    type: string
                  author:
                    properties:
                      email:
                        maxLength: 254
                        pattern: ^[^<> \x00-\x1f]*$
                        type: string
                      name:
                        maxLength: 128
                        pattern: ^[^<>\x00-\x1f]*$
                        type: string
                    type: object
                  branch:
                    maxLength: 255
                    type: string
                  layout:
                    enum:
                    - directory
                    - branch
                    type: string
                  provider:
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
                    properties:
                      name:
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                  url:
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
                format: int32
                minimum: 1
                type: integer
              maxConcurrentPromotions:
                format: int32
                minimum: 0
                type: integer
              paused:
                type: boolean
              remoteSources:
                items:
                  properties:
                    secretRef:
                      properties:
                        name:
                          maxLength: 253
                          minLength: 1
                          type: string
                      required:
                      - name
                      type: object
                    url:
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
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              sources:
                items:
                  properties:
                    image:
                      maxLength: 255
                      type: string
                      x-kubernetes-validations:
                      - message: must be an image name in lower case, without tag
                          or digest, such as registry.example/team/app
                        rule: self.matches('^(([a-zA-Z0-9][a-zA-Z0-9.-]*|[[][0-9a-fA-F:]+[]])(:[0-9]+)?/)?[a-z0-9]+([._/-]+[a-z0-9]+)*$')
                    pathGlob:
                      maxLength: 256
                      type: string
                    secretRef:
                      properties:
                        name:
                          maxLength: 253
                          minLength: 1
                          type: string
                      required:
                      - name
                      type: object
                    url:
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
            properties:
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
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
                items:
                  properties:
                    bundle:
                      type: string
                    commit:
                      type: string
                    completedAt:
                      format: date-time
                      type: string
                    config:
                      type: string
                    delivery:
                      properties:
                        deployments:
                          format: int32
                          type: integer
                        failurePercent:
                          format: int32
                          type: integer
                        interval:
                          maxLength: 32
                          pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                          type: string
                        leadTime:
                          maxLength: 32
                          pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                          type: string
                        timeToRestore:
                          maxLength: 32
                          pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                          type: string
                      required:
                      - deployments
                      - failurePercent
                      type: object
                    failed:
                      items:
                        properties:
                          bundle:
                            type: string
                          commit:
                            type: string
                          completedAt:
                            format: date-time
                            type: string
                          config:
                            type: string
                          found:
                            type: boolean
                          message:
                            type: string
                          phase:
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
                            type: string
                          reason:
                            type: string
                          stalled:
                            type: boolean
                          version:
                            type: string
                        type: object
                      type: array
                    found:
                      type: boolean
                    incoming:
                      properties:
                        bundle:
                          type: string
                        commit:
                          type: string
                        completedAt:
                          format: date-time
                          type: string
                        config:
                          type: string
                        found:
                          type: boolean
                        message:
                          type: string
                        phase:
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
                          type: string
                        reason:
                          type: string
                        stalled:
                          type: boolean
                        version:
                          type: string
                      type: object
                    live:
                      properties:
                        bundle:
                          type: string
                        commit:
                          type: string
                        completedAt:
                          format: date-time
                          type: string
                        config:
                          type: string
                        found:
                          type: boolean
                        message:
                          type: string
                        phase:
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
                          type: string
                        reason:
                          type: string
                        stalled:
                          type: boolean
                        version:
                          type: string
                      type: object
                    message:
                      type: string
                    name:
                      type: string
                    phase:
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
                      type: string
                    reason:
                      type: string
                    rolledBack:
                      properties:
                        bundle:
                          type: string
                        commit:
                          type: string
                        completedAt:
                          format: date-time
                          type: string
                        config:
                          type: string
                        found:
                          type: boolean
                        message:
                          type: string
                        phase:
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
                          type: string
                        reason:
                          type: string
                        rollback:
                          type: string
                        stalled:
                          type: boolean
                        version:
                          type: string
                      required:
                      - rollback
                      type: object
                    stalled:
                      type: boolean
                    uses:
                      properties:
                        images:
                          items:
                            type: string
                          type: array
                        partial:
                          type: boolean
                        refresh:
                          type: string
                      type: object
                    version:
                      type: string
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              observedGeneration:
                format: int64
                type: integer
              policyNamespaces:
                items:
                  type: string
                type: array
              summary:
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
