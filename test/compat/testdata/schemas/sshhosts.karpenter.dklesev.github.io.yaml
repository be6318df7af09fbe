apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sshhosts.karpenter.dklesev.github.io
spec:
  group: karpenter.dklesev.github.io
  names:
    categories:
    - kpssh
    - karpenter
    kind: SSHHost
    listKind: SSHHostList
    plural: sshhosts
    singular: sshhost
  scope: Namespaced
  versions:
  - name: v1beta1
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
              address:
                maxLength: 253
                type: string
                x-kubernetes-validations:
                - message: 'address is immutable: leave would run on another machine'
                  rule: self == oldSelf
                - message: must be a DNS name or an IP address, with no port or brackets
                  rule: isIP(self) || self.matches('^[A-Za-z0-9_][-A-Za-z0-9_.]*$')
              capacity:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                maxProperties: 32
                type: object
                x-kubernetes-validations:
                - message: needs cpu and memory
                  rule: '''cpu'' in self && ''memory'' in self'
              execMode:
                default: Raw
                enum:
                - Raw
                - Verified
                type: string
              nodeAddress:
                maxLength: 45
                type: string
                x-kubernetes-validations:
                - message: must be an IP address
                  rule: size(self) == 0 || isIP(self)
              port:
                default: 22
                format: int32
                maximum: 65535
                minimum: 1
                type: integer
              shimCommand:
                default: /opt/kpssh/kpssh-shim
                maxLength: 1024
                pattern: ^[A-Za-z0-9_./][-A-Za-z0-9_./=+@:, ]*$
                type: string
              sshKeySecretRef:
                properties:
                  name:
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              trustedSigners:
                items:
                  maxLength: 8192
                  type: string
                maxItems: 16
                type: array
              user:
                default: root
                maxLength: 256
                minLength: 1
                type: string
            required:
            - address
            - capacity
            - sshKeySecretRef
            type: object
            x-kubernetes-validations:
            - message: execMode Verified needs trustedSigners
              rule: self.execMode != 'Verified' || has(self.trustedSigners) && size(self.trustedSigners)
                > 0
          status:
            default:
              state: Pending
            properties:
              bootstrapTokenIDs:
                items:
                  type: string
                type: array
              claimRef:
                properties:
                  instanceType:
                    type: string
                  name:
                    type: string
                  providerID:
                    type: string
                  uid:
                    type: string
                required:
                - name
                - uid
                type: object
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
              hostKey:
                type: string
              installedProfile:
                type: string
              join:
                properties:
                  claimCreated:
                    format: date-time
                    type: string
                  leave:
                    properties:
                      signature:
                        maxLength: 16384
                        type: string
                      text:
                        type: string
                      timeout:
                        maxLength: 16
                        pattern: ^([0-9]{1,5}[smh])+$
                        type: string
                        x-kubernetes-validations:
                        - message: must be more than zero
                          rule: duration(self) > duration('0s')
                    required:
                    - text
                    - timeout
                    type: object
                  nodeClassHash:
                    type: string
                  phase:
                    enum:
                    - Started
                    - Joined
                    - Left
                    type: string
                  profile:
                    type: string
                  providerID:
                    type: string
                  secretName:
                    type: string
                  variables:
                    additionalProperties:
                      type: string
                    type: object
                required:
                - leave
                - phase
                - profile
                type: object
              lastFailure:
                properties:
                  count:
                    format: int32
                    type: integer
                  message:
                    type: string
                  reason:
                    type: string
                  time:
                    format: date-time
                    type: string
                required:
                - count
                - message
                - reason
                - time
                type: object
              leavingSince:
                format: date-time
                type: string
              observedArch:
                type: string
              observedCapacity:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                type: object
              observedGeneration:
                format: int64
                type: integer
              state:
                enum:
                - Pending
                - Available
                - Claimed
                - InUse
                - Leaving
                - Unhealthy
                - Maintenance
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
