apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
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
              chart:
                properties:
                  interval:
                    default: 5m
                    maxLength: 32
                    pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                    type: string
                    x-kubernetes-validations:
                    - message: must be at least 1s
                      rule: duration(self) >= duration('1s')
                  repository:
                    maxLength: 512
                    type: string
                    x-kubernetes-validations:
                    - message: must be oci://HOST/NAME or https://HOST/NAME, with
                        no version and no login
                      rule: self.matches('^(oci|https?)://([a-zA-Z0-9][a-zA-Z0-9.-]*|[[][0-9a-fA-F:]+[]])(:[0-9]+)?(/[a-zA-Z0-9_~%+-][a-zA-Z0-9._~%+-]*)+$')
                  semver:
                    maxLength: 256
                    type: string
                required:
                - repository
                type: object
              git:
                properties:
                  branch:
                    maxLength: 255
                    type: string
                  interval:
                    default: 5m
                    maxLength: 32
                    pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                    type: string
                    x-kubernetes-validations:
                    - message: must be at least 1s
                      rule: duration(self) >= duration('1s')
                  pathGlob:
                    maxLength: 256
                    type: string
                  repoURL:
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
                properties:
                  interval:
                    default: 5m
                    maxLength: 32
                    pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                    type: string
                    x-kubernetes-validations:
                    - message: must be at least 1s
                      rule: duration(self) >= duration('1s')
                  registry:
                    maxLength: 255
                    type: string
                    x-kubernetes-validations:
                    - message: must be an image name in lower case, without tag or
                        digest, such as registry.example/team/app
                      rule: self.matches('^((https?://)?([a-zA-Z0-9][a-zA-Z0-9.-]*|[[][0-9a-fA-F:]+[]])(:[0-9]+)?/)?[a-z0-9]+([._/-]+[a-z0-9]+)*$')
                  semver:
                    maxLength: 256
                    type: string
                  strategy:
                    default: semver
                    enum:
                    - semver
                    - lexical
                    - numeric
                    - newest
                    - digest
                    type: string
                  tagFilter:
                    maxLength: 512
                    type: string
                  with:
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
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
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
              type:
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
              lastBundleCreated:
                type: string
              lastSeen:
                properties:
                  below:
                    type: string
                  builtAt:
                    format: date-time
                    type: string
                  commit:
                    type: string
                  digest:
                    type: string
                  moves:
                    format: int64
                    type: integer
                  released:
                    items:
                      type: string
                    type: array
                  source:
                    type: string
                  tag:
                    type: string
                  with:
                    items:
                      type: string
                    type: array
                required:
                - source
                type: object
              observedGeneration:
                format: int64
                type: integer
              passedOver:
                items:
                  properties:
                    count:
                      format: int32
                      type: integer
                    example:
                      type: string
                    reason:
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
