apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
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
              charts:
                items:
                  properties:
                    repository:
                      maxLength: 512
                      type: string
                      x-kubernetes-validations:
                      - message: must be oci://HOST/NAME or https://HOST/NAME, with
                          no version and no login
                        rule: self.matches('^(oci|https?)://([a-zA-Z0-9][a-zA-Z0-9.-]*|[[][0-9a-fA-F:]+[]])(:[0-9]+)?(/[a-zA-Z0-9_~%+-][a-zA-Z0-9._~%+-]*)+$')
                    version:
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
                properties:
                  commitSHA:
                    maxLength: 40
                    pattern: ^[0-9a-f]{7,40}$
                    type: string
                  gitRepo:
                    maxLength: 2048
                    type: string
                    x-kubernetes-validations:
                    - message: may not hold a password
                      rule: '!self.matches(''^[a-zA-Z+]+://[^/@]*:[^/@]*@'')'
                required:
                - commitSHA
                type: object
              images:
                items:
                  properties:
                    digest:
                      maxLength: 135
                      pattern: ^(sha256:[a-f0-9]{64}|sha512:[a-f0-9]{128})$
                      type: string
                    repository:
                      maxLength: 255
                      type: string
                      x-kubernetes-validations:
                      - message: must be an image name in lower case, without tag
                          or digest, such as registry.example/team/app
                        rule: self.matches('^(([a-zA-Z0-9][a-zA-Z0-9.-]*|[[][0-9a-fA-F:]+[]])(:[0-9]+)?/)?[a-z0-9]+([._/-]+[a-z0-9]+)*$')
                    tag:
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
                properties:
                  preempt:
                    type: boolean
                  skipEnvironments:
                    items:
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    maxItems: 100
                    type: array
                  startAfter:
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  targetEnvironment:
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                type: object
              pipeline:
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              provenance:
                properties:
                  author:
                    maxLength: 256
                    type: string
                  ciRunURL:
                    maxLength: 2048
                    type: string
                  commitSHA:
                    maxLength: 128
                    type: string
                  rollbackOf:
                    maxLength: 253
                    type: string
                  timestamp:
                    format: date-time
                    type: string
                type: object
              type:
                default: image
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
                    commit:
                      type: string
                    completedAt:
                      format: date-time
                      type: string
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
                    stalled:
                      type: boolean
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
              phase:
                enum:
                - Available
                - Promoting
                - Verified
                - Failed
                - Superseded
                type: string
              rollback:
                type: boolean
              sequence:
                format: int64
                type: integer
              signatures:
                items:
                  properties:
                    gate:
                      type: string
                    images:
                      items:
                        properties:
                          attestations:
                            items:
                              properties:
                                predicate:
                                  type: string
                                predicateType:
                                  type: string
                              required:
                              - predicateType
                              type: object
                            type: array
                          image:
                            type: string
                          message:
                            type: string
                          reason:
                            type: string
                          tagMatched:
                            type: boolean
                        required:
                        - image
                        - message
                        - reason
                        type: object
                      type: array
                    keys:
                      type: string
                    request:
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
