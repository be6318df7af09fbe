apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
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
              scripts:
                properties:
                  install:
                    maxLength: 262144
                    type: string
                  join:
                    maxLength: 262144
                    minLength: 1
                    type: string
                  leave:
                    maxLength: 262144
                    minLength: 1
                    type: string
                  uninstall:
                    maxLength: 262144
                    type: string
                required:
                - join
                - leave
                type: object
              signatures:
                properties:
                  install:
                    maxLength: 16384
                    type: string
                  join:
                    maxLength: 16384
                    type: string
                  leave:
                    maxLength: 16384
                    type: string
                  uninstall:
                    maxLength: 16384
                    type: string
                type: object
              timeouts:
                default: {}
                properties:
                  install:
                    default: 10m
                    maxLength: 16
                    pattern: ^([0-9]{1,5}[smh])+$
                    type: string
                    x-kubernetes-validations:
                    - message: must be more than zero
                      rule: duration(self) > duration('0s')
                  join:
                    default: 5m
                    maxLength: 16
                    pattern: ^([0-9]{1,5}[smh])+$
                    type: string
                    x-kubernetes-validations:
                    - message: must be more than zero
                      rule: duration(self) > duration('0s')
                  leave:
                    default: 3m
                    maxLength: 16
                    pattern: ^([0-9]{1,5}[smh])+$
                    type: string
                    x-kubernetes-validations:
                    - message: must be more than zero
                      rule: duration(self) > duration('0s')
                  uninstall:
                    maxLength: 16
                    pattern: ^([0-9]{1,5}[smh])+$
                    type: string
                    x-kubernetes-validations:
                    - message: must be more than zero
                      rule: duration(self) > duration('0s')
                type: object
              version:
                default: "1"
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
