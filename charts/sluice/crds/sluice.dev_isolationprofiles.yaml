---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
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
  - additionalPrinterColumns:
    - jsonPath: .spec.managedDataplane
      name: Managed
      type: boolean
    - jsonPath: .spec.podSecurity
      name: Pod Security
      type: string
    - jsonPath: .spec.network.egress
      name: Egress
      type: string
    - jsonPath: .spec.network.mesh
      name: Mesh
      type: boolean
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: IsolationProfile is a preset that says how far a tenant cluster
          is trusted.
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
            description: IsolationProfileSpec is what a cluster's tenant and its workloads
              may do.
            properties:
              managedDataplane:
                description: |-
                  ManagedDataplane withholds every administrator's credential from the tenant,
                  whose work is then applied without cluster-scoped rights.
                type: boolean
              network:
                description: Network is what the nodes may reach.
                properties:
                  clientRanges:
                    description: |-
                      ClientRanges are the CIDRs from which the cluster's Services of type LoadBalancer
                      can be reached, beside the tenant's namespace. Empty means anywhere, or with a
                      managed dataplane nowhere.
                    items:
                      maxLength: 50
                      type: string
                      x-kubernetes-validations:
                      - message: must be a CIDR, such as 192.0.2.0/24
                        rule: isCIDR(self)
                    maxItems: 100
                    type: array
                  egress:
                    description: |-
                      Egress is open, the default, or scoped. Scoped nodes reach only their control
                      plane, each other, DNS and what is listed. Open ones also reach the internet,
                      and the tenant's own namespace and clusters.
                    enum:
                    - open
                    - scoped
                    type: string
                  mesh:
                    description: Mesh lets a TenantMeshLink open further Services.
                    type: boolean
                  platformEgress:
                    description: |-
                      PlatformEgress is what every cluster of this profile may reach, such as
                      registries. An entry is CIDR, CIDR:PORT or NAMESPACE/SERVICE:PORT.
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
                    description: RegistryMirrors are where new nodes pull images from.
                      PlatformEgress must open the way to them.
                    items:
                      description: RegistryMirror is a server that has the images
                        of a registry.
                      properties:
                        ca:
                          description: CA holds the PEM certificates to trust for
                            it, beside those of the node's image.
                          maxLength: 10240
                          pattern: ^(\s*-----BEGIN CERTIFICATE-----[\sA-Za-z0-9+/=]+-----END
                            CERTIFICATE-----)+\s*$
                          type: string
                        registry:
                          description: Registry is a host as images name it, such
                            as docker.io, or * for all that are not listed.
                          maxLength: 253
                          pattern: ^(\*|[a-z0-9]([-.a-z0-9]*[a-z0-9])?(:[0-9]{1,5})?)$
                          type: string
                        url:
                          description: URL is the mirror's. A path, if it has one,
                            takes the place of /v2.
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
                description: PodSecurity is enforced in every workload namespace,
                  present and future.
                enum:
                - privileged
                - baseline
                - restricted
                type: string
              provisioners:
                description: Provisioners are those allowed. Empty allows all.
                items:
                  description: Provisioner is what makes a cluster.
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
