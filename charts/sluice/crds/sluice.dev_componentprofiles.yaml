---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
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
  - additionalPrinterColumns:
    - jsonPath: .spec.include
      name: Includes
      type: string
    - jsonPath: .spec.version
      name: Version
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ComponentProfile is a preset that says what is installed in a
          tenant cluster.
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
            description: ComponentProfileSpec is node groups and add-ons.
            properties:
              components:
                description: Components are Helm charts.
                items:
                  description: Component is an add-on.
                  properties:
                    chart:
                      description: |-
                        Chart is oci://HOST/PATH/NAME, https://REPOSITORY/NAME,
                        git+https://HOST/REPOSITORY//FOLDER, builtin:kpssh, builtin:jupyter or
                        builtin:kubevirt-csi.
                      maxLength: 1024
                      pattern: ^(oci://|(git\+)?https?://|builtin:)[^\s@?#]+$
                      type: string
                    dependsOn:
                      description: DependsOn names the components that must be ready
                        first.
                      items:
                        type: string
                      maxItems: 64
                      type: array
                    name:
                      description: Name is also the Helm release's.
                      maxLength: 53
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    namespace:
                      description: |-
                        Namespace is made if need be. It defaults to the name. Unless it is default, it is exempt
                        from Pod Security.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    provisioners:
                      description: |-
                        Provisioners are those whose clusters get the component; others list it as
                        skipped. Empty means all.
                      items:
                        description: Provisioner is what makes a cluster.
                        enum:
                        - kamaji
                        - existing
                        - local
                        type: string
                      maxItems: 8
                      type: array
                    retired:
                      description: |-
                        Retired keeps the component in the clusters that have it, until they set
                        dropRetired, and installs it in no other.
                      type: boolean
                    runsOn:
                      description: |-
                        RunsOn is cluster, the default, or management: in the namespace of the
                        cluster's machinery, with rights there alone.
                      enum:
                      - cluster
                      - management
                      type: string
                    values:
                      description: |-
                        Values are the chart's. In them ${CLUSTER_NAME} stands for the cluster's name,
                        and ${MACHINERY_NAMESPACE} for the namespace of its machinery.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    version:
                      description: Version is exact. For Git it is a tag, a commit
                        or a branch. A built-in chart has none.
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
                description: |-
                  Include names profiles to start from. Of two node groups or components with
                  one name the later replaces the earlier, and this profile's own come last.
                items:
                  type: string
                maxItems: 32
                type: array
              nodeGroups:
                additionalProperties:
                  description: NodeGroup is a set of like nodes. Without bounds it
                    has one node.
                  properties:
                    cpu:
                      anyOf:
                      - type: integer
                      - type: string
                      description: CPU is the number of cores of a node. The default
                        is 2.
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    gpus:
                      description: GPUs has a device's resource name, as KubeVirt
                        knows it, for each GPU of a node.
                      items:
                        type: string
                      maxItems: 16
                      type: array
                    image:
                      description: |-
                        Image is the container disk that nodes boot from. ${KUBERNETES_VERSION}
                        stands for the cluster's version. The default is
                        quay.io/capk/ubuntu-2404-container-disk:${KUBERNETES_VERSION}.
                      maxLength: 512
                      type: string
                    maxReplicas:
                      description: MaxReplicas is the most nodes.
                      format: int32
                      minimum: 0
                      type: integer
                    memory:
                      anyOf:
                      - type: integer
                      - type: string
                      description: Memory is that of a node. The default is 4Gi.
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    minReplicas:
                      description: MinReplicas is the fewest nodes.
                      format: int32
                      minimum: 0
                      type: integer
                  type: object
                  x-kubernetes-validations:
                  - message: minReplicas may not be above maxReplicas
                    rule: '!has(self.minReplicas) || !has(self.maxReplicas) || self.minReplicas
                      <= self.maxReplicas'
                description: NodeGroups are the kinds of node, and the bounds within
                  which a cluster may choose.
                maxProperties: 32
                type: object
                x-kubernetes-validations:
                - message: a node group's name must start with a letter, and have
                    at most 20 lower-case letters, digits and dashes
                  rule: self.all(name, name.matches('^[a-z]([-a-z0-9]{0,18}[a-z0-9])?$'))
              version:
                description: Version is that of clusters which name none.
                pattern: ^v?1\.[0-9]{1,3}\.[0-9]{1,3}$
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources: {}
