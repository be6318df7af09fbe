---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: sshjoinprofiles.karpenter.dklesev.github.io
spec:
  group: karpenter.dklesev.github.io
  names:
    categories:
    - kpssh
    - karpenter
    kind: SSHJoinProfile
    listKind: SSHJoinProfileList
    plural: sshjoinprofiles
    shortNames:
    - sjp
    singular: sshjoinprofile
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.version
      name: Version
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: SSHJoinProfile holds the scripts that make a machine a node,
          and undo that.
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
            description: SSHJoinProfileSpec is a version of the scripts.
            properties:
              scripts:
                description: Scripts run as root in bash, and must be safe to repeat.
                properties:
                  install:
                    description: Install prepares a machine. It runs once for each
                      name@version.
                    maxLength: 262144
                    type: string
                  join:
                    description: Join starts the kubelet.
                    maxLength: 262144
                    minLength: 1
                    type: string
                  leave:
                    description: Leave stops the kubelet for good, and keeps what
                      install put there.
                    maxLength: 262144
                    minLength: 1
                    type: string
                  uninstall:
                    description: Uninstall undoes install. kpssh never runs it.
                    maxLength: 262144
                    type: string
                required:
                - join
                - leave
                type: object
              signatures:
                description: Signatures are what "ssh-keygen -Y sign -n kpssh" makes
                  of the scripts.
                properties:
                  install:
                    description: Signature is an armored SSH signature.
                    maxLength: 16384
                    type: string
                  join:
                    description: Signature is an armored SSH signature.
                    maxLength: 16384
                    type: string
                  leave:
                    description: Signature is an armored SSH signature.
                    maxLength: 16384
                    type: string
                  uninstall:
                    description: Signature is an armored SSH signature.
                    maxLength: 16384
                    type: string
                type: object
              timeouts:
                default: {}
                description: Timeouts bound the scripts.
                properties:
                  install:
                    default: 10m
                    description: Timeout is a length of time such as 90s or 1h30m.
                    maxLength: 16
                    pattern: ^([0-9]{1,5}[smh])+$
                    type: string
                    x-kubernetes-validations:
                    - message: must be more than zero
                      rule: duration(self) > duration('0s')
                  join:
                    default: 5m
                    description: Timeout is a length of time such as 90s or 1h30m.
                    maxLength: 16
                    pattern: ^([0-9]{1,5}[smh])+$
                    type: string
                    x-kubernetes-validations:
                    - message: must be more than zero
                      rule: duration(self) > duration('0s')
                  leave:
                    default: 3m
                    description: Timeout is a length of time such as 90s or 1h30m.
                    maxLength: 16
                    pattern: ^([0-9]{1,5}[smh])+$
                    type: string
                    x-kubernetes-validations:
                    - message: must be more than zero
                      rule: duration(self) > duration('0s')
                  uninstall:
                    description: Uninstall is for whoever runs that script.
                    maxLength: 16
                    pattern: ^([0-9]{1,5}[smh])+$
                    type: string
                    x-kubernetes-validations:
                    - message: must be more than zero
                      rule: duration(self) > duration('0s')
                type: object
              version:
                default: "1"
                description: Version, when it changes, replaces the profile's nodes
                  and repeats install.
                pattern: ^[-A-Za-z0-9._]{1,63}$
                type: string
            required:
            - scripts
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
