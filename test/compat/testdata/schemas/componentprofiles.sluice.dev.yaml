apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: componentprofiles.sluice.dev
spec:
  group: sluice.dev
  names:
    kind: ComponentProfile
    listKind: ComponentProfileList
    plural: componentprofiles
    singular: componentprofile
  scope: Cluster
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
              components:
                items:
                  properties:
                    chart:
                      maxLength: 1024
                      pattern: ^(oci://|(git\+)?https?://|builtin:)[^\s@?#]+$
                      type: string
                    dependsOn:
                      items:
                        type: string
                      maxItems: 64
                      type: array
                    name:
                      maxLength: 53
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    namespace:
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    provisioners:
                      items:
                        enum:
                        - kamaji
                        - existing
                        - local
                        type: string
                      maxItems: 8
                      type: array
                    retired:
                      type: boolean
                    runsOn:
                      enum:
                      - cluster
                      - management
                      type: string
                    values:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    version:
                      maxLength: 256
                      type: string
                  required:
                  - chart
                  - name
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              include:
                items:
                  type: string
                maxItems: 32
                type: array
              nodeGroups:
                additionalProperties:
                  properties:
                    cpu:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    gpus:
                      items:
                        type: string
                      maxItems: 16
                      type: array
                    image:
                      maxLength: 512
                      type: string
                    maxReplicas:
                      format: int32
                      minimum: 0
                      type: integer
                    memory:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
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
                x-kubernetes-validations:
                - message: a node group's name must start with a letter, and have
                    at most 20 lower-case letters, digits and dashes
                  rule: self.all(name, name.matches('^[a-z]([-a-z0-9]{0,18}[a-z0-9])?$'))
              version:
                pattern: ^v?1\.[0-9]{1,3}\.[0-9]{1,3}$
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources: {}
