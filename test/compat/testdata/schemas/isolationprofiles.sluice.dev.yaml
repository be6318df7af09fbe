apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: isolationprofiles.sluice.dev
spec:
  group: sluice.dev
  names:
    kind: IsolationProfile
    listKind: IsolationProfileList
    plural: isolationprofiles
    singular: isolationprofile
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
              managedDataplane:
                type: boolean
              network:
                properties:
                  clientRanges:
                    items:
                      maxLength: 50
                      type: string
                      x-kubernetes-validations:
                      - message: must be a CIDR, such as 192.0.2.0/24
                        rule: isCIDR(self)
                    maxItems: 100
                    type: array
                  egress:
                    enum:
                    - open
                    - scoped
                    type: string
                  mesh:
                    type: boolean
                  platformEgress:
                    items:
                      maxLength: 140
                      type: string
                      x-kubernetes-validations:
                      - message: must be CIDR, CIDR:PORT or NAMESPACE/SERVICE:PORT;
                          network policies cannot name hosts
                        rule: self.matches('^[0-9a-fA-F.:]+/[0-9]{1,3}(:[0-9]{1,5})?$')
                          || self.matches('^[-a-z0-9]+/[-a-z0-9]+:[0-9]{1,5}$')
                    maxItems: 100
                    type: array
                  registryMirrors:
                    items:
                      properties:
                        ca:
                          maxLength: 10240
                          pattern: ^(\s*-----BEGIN CERTIFICATE-----[\sA-Za-z0-9+/=]+-----END
                            CERTIFICATE-----)+\s*$
                          type: string
                        registry:
                          maxLength: 253
                          pattern: ^(\*|[a-z0-9]([-.a-z0-9]*[a-z0-9])?(:[0-9]{1,5})?)$
                          type: string
                        url:
                          maxLength: 512
                          pattern: ^https?://[-.a-zA-Z0-9]+(:[0-9]{1,5})?(/[-._a-zA-Z0-9]+)*/?$
                          type: string
                      required:
                      - registry
                      - url
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - registry
                    x-kubernetes-list-type: map
                type: object
              podSecurity:
                enum:
                - privileged
                - baseline
                - restricted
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
            type: object
            x-kubernetes-validations:
            - message: a managed dataplane never joins a mesh
              rule: '!(has(self.managedDataplane) && self.managedDataplane && has(self.network)
                && has(self.network.mesh) && self.network.mesh)'
        type: object
    served: true
    storage: true
    subresources: {}
