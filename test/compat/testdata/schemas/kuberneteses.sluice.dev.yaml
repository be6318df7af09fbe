apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kuberneteses.sluice.dev
spec:
  group: sluice.dev
  names:
    categories:
    - sluice
    kind: Kubernetes
    listKind: KubernetesList
    plural: kuberneteses
    singular: kubernetes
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
            default: {}
            properties:
              componentProfile:
                default: standard-addons
                maxLength: 253
                minLength: 1
                type: string
              dropRetired:
                type: boolean
              egress:
                items:
                  properties:
                    port:
                      format: int32
                      maximum: 65535
                      minimum: 1
                      type: integer
                    service:
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                  required:
                  - port
                  - service
                  type: object
                maxItems: 100
                type: array
              isolationProfile:
                default: standard
                maxLength: 253
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: isolationProfile cannot be changed; create another cluster
                  rule: self == oldSelf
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
              nodeGroups:
                additionalProperties:
                  properties:
                    maxReplicas:
                      format: int32
                      minimum: 0
                      type: integer
                    minReplicas:
                      format: int32
                      minimum: 0
                      type: integer
                  type: object
                  x-kubernetes-validations:
                  - message: minReplicas may not be above maxReplicas
                    rule: '!has(self.minReplicas) || !has(self.maxReplicas) || self.minReplicas
                      <= self.maxReplicas'
                maxProperties: 32
                type: object
              provisioner:
                enum:
                - kamaji
                - existing
                - local
                type: string
              version:
                pattern: ^v?1\.[0-9]{1,3}\.[0-9]{1,3}$
                type: string
            type: object
            x-kubernetes-validations:
            - message: provisioner cannot be changed
              rule: '!has(oldSelf.provisioner) || has(self.provisioner) && self.provisioner
                == oldSelf.provisioner'
          status:
            properties:
              components:
                items:
                  properties:
                    apply:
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
                    delivery:
                      type: string
                    digest:
                      type: string
                    hooks:
                      items:
                        properties:
                          apiVersion:
                            type: string
                          event:
                            type: string
                          failure:
                            type: string
                          images:
                            items:
                              type: string
                            type: array
                          kind:
                            type: string
                          name:
                            type: string
                          namespace:
                            type: string
                          startedAt:
                            format: date-time
                            type: string
                          succeeded:
                            type: boolean
                          weight:
                            format: int64
                            type: integer
                        required:
                        - apiVersion
                        - event
                        - kind
                        - name
                        type: object
                      type: array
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
                    message:
                      type: string
                    name:
                      type: string
                    runsOn:
                      enum:
                      - cluster
                      - management
                      type: string
                    state:
                      type: string
                    version:
                      type: string
                  required:
                  - name
                  type: object
                type: array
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
              deletionDeadline:
                format: date-time
                type: string
              endpoint:
                type: string
              furnished:
                type: boolean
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
              kubeconfigSecret:
                type: string
              limitations:
                items:
                  type: string
                type: array
              managedDataplane:
                type: boolean
              namespace:
                type: string
              observedGeneration:
                format: int64
                type: integer
              podSecurity:
                enum:
                - privileged
                - baseline
                - restricted
                type: string
              provisioner:
                enum:
                - kamaji
                - existing
                - local
                type: string
              version:
                type: string
              viewerSecret:
                type: string
            type: object
        type: object
        x-kubernetes-validations:
        - message: metadata.name must start with a letter, and have at most 40 lower-case
            letters, digits and dashes
          rule: self.metadata.name.matches('^[a-z]([-a-z0-9]{0,38}[a-z0-9])?$')
    served: true
    storage: true
    subresources:
      status: {}
