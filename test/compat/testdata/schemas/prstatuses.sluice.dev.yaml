apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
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
              attempt:
                format: int32
                type: integer
              base:
                type: string
              branch:
                type: string
              bundle:
                type: string
              bundleUID:
                type: string
              commit:
                type: string
              environment:
                type: string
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
              mergedBy:
                type: string
              number:
                format: int64
                type: integer
              pipeline:
                type: string
              published:
                type: string
              queued:
                type: string
              url:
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
            properties:
              approvalCount:
                format: int32
                type: integer
              approved:
                type: boolean
              checkRun:
                type: string
              closed:
                type: boolean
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
              conflicted:
                type: boolean
              handledRefresh:
                type: string
              headCommit:
                type: string
              mergeCommit:
                type: string
              mergeGroups:
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              merged:
                type: boolean
              mergedAt:
                format: date-time
                type: string
              mergedBy:
                type: string
              observedGeneration:
                format: int64
                type: integer
              open:
                type: boolean
              reviewers:
                items:
                  properties:
                    comment:
                      type: string
                    name:
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 20
                type: array
              uncounted:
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
