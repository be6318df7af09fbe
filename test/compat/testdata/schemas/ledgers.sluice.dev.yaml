apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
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
          record:
            properties:
              applied:
                properties:
                  inventory:
                    items:
                      properties:
                        apiVersion:
                          type: string
                        kind:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                      required:
                      - apiVersion
                      - kind
                      - name
                      type: object
                    type: array
                  keep:
                    type: boolean
                  last:
                    properties:
                      done:
                        type: boolean
                      objects:
                        type: string
                      revision:
                        format: int32
                        type: integer
                      run:
                        type: string
                      subject:
                        type: string
                    required:
                    - revision
                    - run
                    type: object
                  owner:
                    type: string
                type: object
              entries:
                items:
                  properties:
                    adopted:
                      type: boolean
                    appliedFrom:
                      properties:
                        chart:
                          type: string
                        commit:
                          type: string
                        namespace:
                          type: string
                        releaseName:
                          type: string
                        strategy:
                          type: string
                      required:
                      - commit
                      type: object
                    artifacts:
                      items:
                        properties:
                          digest:
                            type: string
                          kind:
                            type: string
                          name:
                            type: string
                          version:
                            type: string
                        required:
                        - kind
                        type: object
                      type: array
                    attempt:
                      format: int32
                      type: integer
                    bundleUID:
                      type: string
                    by:
                      type: string
                    claims:
                      type: string
                    commit:
                      type: string
                    completedAt:
                      format: date-time
                      type: string
                    createdAt:
                      format: date-time
                      type: string
                    decisions:
                      items:
                        properties:
                          at:
                            format: date-time
                            type: string
                          by:
                            type: string
                          kind:
                            type: string
                          reason:
                            type: string
                        required:
                        - at
                        - kind
                        type: object
                      type: array
                    environment:
                      type: string
                    found:
                      type: boolean
                    foundAt:
                      format: date-time
                      type: string
                    landedAt:
                      format: date-time
                      type: string
                    message:
                      type: string
                    name:
                      type: string
                    paths:
                      items:
                        type: string
                      type: array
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
                    reason:
                      type: string
                    restores:
                      type: string
                    rolledBack:
                      type: boolean
                    sequence:
                      format: int64
                      type: integer
                    shared:
                      properties:
                        commit:
                          type: string
                        except:
                          items:
                            type: string
                          type: array
                      required:
                      - commit
                      type: object
                    sourceCommit:
                      type: string
                    writtenAt:
                      format: date-time
                      type: string
                  required:
                  - commit
                  - name
                  - writtenAt
                  type: object
                type: array
              holds:
                items:
                  properties:
                    artifacts:
                      items:
                        properties:
                          digest:
                            type: string
                          kind:
                            type: string
                          name:
                            type: string
                          version:
                            type: string
                        required:
                        - kind
                        type: object
                      type: array
                    at:
                      format: date-time
                      type: string
                    by:
                      type: string
                  required:
                  - artifacts
                  - at
                  - by
                  type: object
                type: array
              live:
                type: string
              older:
                format: byte
                type: string
              seen:
                properties:
                  branch:
                    type: string
                  commit:
                    type: string
                  content:
                    type: string
                  turn:
                    format: int64
                    type: integer
                type: object
              turn:
                format: int64
                type: integer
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
            type: object
            x-kubernetes-map-type: atomic
          spec:
            properties:
              destination:
                properties:
                  branch:
                    type: string
                  path:
                    type: string
                  placement:
                    type: string
                  repository:
                    type: string
                required:
                - path
                - repository
                type: object
              environment:
                type: string
              pipeline:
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
