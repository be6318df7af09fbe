---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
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
  - additionalPrinterColumns:
    - jsonPath: .spec.address
      name: Address
      type: string
    - jsonPath: .metadata.labels.karpenter\.dklesev\.github\.io/host-class
      name: Class
      type: string
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .status.claimRef.name
      name: Claim
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.installedProfile
      name: Installed
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: SSHHost is a machine that Karpenter may join to the cluster.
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
            description: SSHHostSpec says how to reach a machine, and what it offers.
            properties:
              address:
                description: Address is the machine's DNS name or IP address, with
                  no port or brackets.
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
                description: |-
                  Capacity is what the machine offers: cpu, memory and any extended resources.
                  Add ephemeral-storage if pods ask for it.
                maxProperties: 32
                type: object
                x-kubernetes-validations:
                - message: needs cpu and memory
                  rule: '''cpu'' in self && ''memory'' in self'
              execMode:
                default: Raw
                description: ExecMode is Raw, or Verified to run only signed scripts
                  through kpssh-shim.
                enum:
                - Raw
                - Verified
                type: string
              nodeAddress:
                description: NodeAddress is the Node's IP address, if that is not
                  the one dialled.
                maxLength: 45
                type: string
                x-kubernetes-validations:
                - message: must be an IP address
                  rule: size(self) == 0 || isIP(self)
              port:
                default: 22
                description: Port is where its SSH server listens.
                format: int32
                maximum: 65535
                minimum: 1
                type: integer
              shimCommand:
                default: /opt/kpssh/kpssh-shim
                description: ShimCommand starts kpssh-shim on a Verified host, where
                  no ForceCommand overrides it.
                maxLength: 1024
                pattern: ^[A-Za-z0-9_./][-A-Za-z0-9_./=+@:, ]*$
                type: string
              sshKeySecretRef:
                description: SSHKeySecretRef names a Secret with the key privateKey,
                  and perhaps knownHost.
                properties:
                  name:
                    description: Name is the object's name.
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              trustedSigners:
                description: TrustedSigners are the OpenSSH public keys whose scripts
                  a Verified host runs.
                items:
                  maxLength: 8192
                  type: string
                maxItems: 16
                type: array
              user:
                default: root
                description: User is who logs in. Anyone but root needs sudo without
                  a password.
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
            description: SSHHostStatus is all that kpssh remembers about a machine.
            properties:
              bootstrapTokenIDs:
                description: BootstrapTokenIDs are the public halves of the tokens
                  still to be deleted.
                items:
                  type: string
                type: array
              claimRef:
                description: ClaimRef is the NodeClaim that holds the host.
                properties:
                  instanceType:
                    description: InstanceType is what the host was launched as.
                    type: string
                  name:
                    description: Name is the NodeClaim's name.
                    type: string
                  providerID:
                    description: ProviderID is empty until a Node is adopted, if the
                      node class adopts.
                    type: string
                  uid:
                    description: UID tells it from a later NodeClaim of the same name.
                    type: string
                required:
                - name
                - uid
                type: object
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
              hostKey:
                description: HostKey is the pinned public key of the SSH server.
                type: string
              installedProfile:
                description: InstalledProfile is the name@version whose install last
                  succeeded.
                type: string
              join:
                description: Join is the latest join that may have changed the machine.
                properties:
                  claimCreated:
                    description: ClaimCreated is when the NodeClaim was made. No older
                      Node is adopted.
                    format: date-time
                    type: string
                  leave:
                    description: Leave is the profile's leave script as it was then.
                    properties:
                      signature:
                        description: Signature signs the text.
                        maxLength: 16384
                        type: string
                      text:
                        description: Text is the script itself.
                        type: string
                      timeout:
                        description: Timeout bounds a run.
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
                    description: NodeClassHash covers the fields of the node class
                      that shape a node.
                    type: string
                  phase:
                    description: Phase is how far the join has come.
                    enum:
                    - Started
                    - Joined
                    - Left
                    type: string
                  profile:
                    description: Profile is the profile's name@version.
                    type: string
                  providerID:
                    description: ProviderID is the Node's, once it is known.
                    type: string
                  secretName:
                    description: SecretName names the node class's join Secret.
                    type: string
                  variables:
                    additionalProperties:
                      type: string
                    description: Variables are the scripts' input, but for the token
                      and the secrets.
                    type: object
                required:
                - leave
                - phase
                - profile
                type: object
              lastFailure:
                description: LastFailure is the latest failed join, until one succeeds.
                properties:
                  count:
                    description: Count is how many have failed in a row.
                    format: int32
                    type: integer
                  message:
                    description: Message holds the end of the script's output, with
                      secrets masked.
                    type: string
                  reason:
                    description: Reason is the cause in a word.
                    type: string
                  time:
                    description: Time is when the last one failed.
                    format: date-time
                    type: string
                required:
                - count
                - message
                - reason
                - time
                type: object
              leavingSince:
                description: LeavingSince is when the host became Leaving.
                format: date-time
                type: string
              observedArch:
                description: ObservedArch is the machine's architecture, as Kubernetes
                  names it.
                type: string
              observedCapacity:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                description: ObservedCapacity is the CPUs and memory that the last
                  probe found.
                type: object
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              state:
                description: State is where the host is in its cycle.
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
