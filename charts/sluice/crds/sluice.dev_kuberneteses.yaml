---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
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
  - additionalPrinterColumns:
    - jsonPath: .spec.isolationProfile
      name: Isolation
      type: string
    - jsonPath: .spec.componentProfile
      name: Components
      type: string
    - jsonPath: .status.provisioner
      name: Provisioner
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Kubernetes is a cluster of the tenant that owns the namespace.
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
            default: {}
            description: KubernetesSpec names two presets, and chooses within what
              they allow.
            properties:
              componentProfile:
                default: standard-addons
                description: ComponentProfile says what is installed in the cluster.
                maxLength: 253
                minLength: 1
                type: string
              dropRetired:
                description: DropRetired uninstalls the components that the ComponentProfile
                  has retired.
                type: boolean
              egress:
                description: |-
                  Egress lists the Services of this namespace that the nodes may reach where
                  egress is scoped.
                items:
                  description: Egress is a port of a Service in the cluster's own
                    namespace.
                  properties:
                    port:
                      description: Port is one of the Service's ports.
                      format: int32
                      maximum: 65535
                      minimum: 1
                      type: integer
                    service:
                      description: Service is the Service's name.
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
                description: IsolationProfile says how far the cluster is trusted.
                  It cannot be changed.
                maxLength: 253
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: isolationProfile cannot be changed; create another cluster
                  rule: self == oldSelf
              kubeconfigSecretRef:
                description: KubeconfigSecretRef names the cluster that the provisioner
                  existing adopts.
                properties:
                  key:
                    description: Key defaults to the first of kubeconfig, value and
                      value.yaml that is there.
                    maxLength: 253
                    type: string
                  name:
                    description: Name is the object's name.
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              nodeGroups:
                additionalProperties:
                  description: Replicas bounds the size of a node group.
                  properties:
                    maxReplicas:
                      description: MaxReplicas is the most nodes.
                      format: int32
                      minimum: 0
                      type: integer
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
                description: NodeGroups narrows the bounds of the ComponentProfile's
                  node groups.
                maxProperties: 32
                type: object
              provisioner:
                description: Provisioner defaults to the controller's --default-provisioner.
                  It cannot be changed.
                enum:
                - kamaji
                - existing
                - local
                type: string
              version:
                description: Version defaults to the ComponentProfile's.
                pattern: ^v?1\.[0-9]{1,3}\.[0-9]{1,3}$
                type: string
            type: object
            x-kubernetes-validations:
            - message: provisioner cannot be changed
              rule: '!has(oldSelf.provisioner) || has(self.provisioner) && self.provisioner
                == oldSelf.provisioner'
          status:
            description: KubernetesStatus is what has been made, and what it guarantees.
            properties:
              components:
                description: Components are the add-ons, in the order of installing.
                items:
                  description: ComponentStatus is the state of one add-on.
                  properties:
                    apply:
                      description: Apply is how far the last apply has come.
                      properties:
                        done:
                          description: Done is set once the last hook has succeeded
                            too.
                          type: boolean
                        objects:
                          description: Objects says what was done to the objects that
                            are no hooks. It is empty until they are applied and pruned.
                          type: string
                        revision:
                          description: 'Revision is what a chart sees as .Release.Revision:
                            1 for an install, and more for an upgrade.'
                          format: int32
                          type: integer
                        run:
                          description: Run marks the hooks that this apply made.
                          type: string
                        subject:
                          description: Subject identifies what is applied. Another
                            subject starts another apply.
                          type: string
                      required:
                      - revision
                      - run
                      type: object
                    delivery:
                      description: Delivery is Flux or Sluice. It stays the same while
                        anything is installed.
                      type: string
                    digest:
                      description: Digest identifies the chart and values that were
                        last applied in full.
                      type: string
                    hooks:
                      description: Hooks are the Helm hooks that the last apply has
                        run, in order.
                      items:
                        description: HookStatus is one run of a Helm hook. It outlasts
                          the hook's object.
                        properties:
                          apiVersion:
                            description: APIVersion is the object's group and version.
                            type: string
                          event:
                            description: Event is why the hook runs, such as pre-upgrade.
                            type: string
                          failure:
                            description: Failure says why the hook failed.
                            type: string
                          images:
                            description: Images are those of the containers that the
                              hook runs. Only a Job or a Pod has any.
                            items:
                              type: string
                            type: array
                          kind:
                            description: Kind is the object's kind.
                            type: string
                          name:
                            description: Name is the object's name.
                            type: string
                          namespace:
                            description: Namespace is empty for a cluster-scoped object.
                            type: string
                          startedAt:
                            description: StartedAt is when the hook's object was made.
                            format: date-time
                            type: string
                          succeeded:
                            description: Succeeded is set once a Job or a Pod has
                              completed, or any other object has been made.
                            type: boolean
                          weight:
                            description: Weight is the hook's helm.sh/hook-weight.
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
                      description: 'Inventory is what was applied: the chart''s objects,
                        or Flux''s.'
                      items:
                        description: ObjectReference names an object of any kind in
                          a target cluster.
                        properties:
                          apiVersion:
                            description: APIVersion is the object's group and version.
                            type: string
                          kind:
                            description: Kind is the object's kind.
                            type: string
                          name:
                            description: Name is the object's name.
                            type: string
                          namespace:
                            description: Namespace is empty for a cluster-scoped object.
                            type: string
                        required:
                        - apiVersion
                        - kind
                        - name
                        type: object
                      type: array
                    message:
                      description: Message says why.
                      type: string
                    name:
                      description: Name is the component's.
                      type: string
                    runsOn:
                      description: RunsOn is where it was installed.
                      enum:
                      - cluster
                      - management
                      type: string
                    state:
                      description: State is Waiting, Installing, Ready, Degraded,
                        Failed, Skipped or Removing.
                      type: string
                    version:
                      description: Version is the chart's, as last applied.
                      type: string
                  required:
                  - name
                  type: object
                type: array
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
              deletionDeadline:
                description: DeletionDeadline is when a deletion stops waiting for
                  what was placed on the cluster to go.
                format: date-time
                type: string
              endpoint:
                description: Endpoint is the address of the cluster's API server.
                type: string
              furnished:
                description: |-
                  Furnished says that the add-ons have all been installed once. From then on the
                  cluster takes work whatever state they are in.
                type: boolean
              inventory:
                description: Inventory is what the provisioner made in the machinery's
                  namespace.
                items:
                  description: ObjectReference names an object of any kind in a target
                    cluster.
                  properties:
                    apiVersion:
                      description: APIVersion is the object's group and version.
                      type: string
                    kind:
                      description: Kind is the object's kind.
                      type: string
                    name:
                      description: Name is the object's name.
                      type: string
                    namespace:
                      description: Namespace is empty for a cluster-scoped object.
                      type: string
                  required:
                  - apiVersion
                  - kind
                  - name
                  type: object
                type: array
              kubeconfigSecret:
                description: |-
                  KubeconfigSecret holds the administrator's kubeconfig under the key value,
                  in this namespace. It is empty where that is withheld.
                type: string
              limitations:
                description: |-
                  Limitations are the guarantees that the cluster does not give, and the parts
                  of its spec that have no effect.
                items:
                  type: string
                type: array
              managedDataplane:
                description: ManagedDataplane says that the tenant has no administrator's
                  credential and no cluster-scoped rights.
                type: boolean
              namespace:
                description: Namespace holds the cluster's machinery. The tenant has
                  no rights there.
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              podSecurity:
                description: PodSecurity is the level that is enforced in workload
                  namespaces, if any.
                enum:
                - privileged
                - baseline
                - restricted
                type: string
              provisioner:
                description: Provisioner is the one that made the cluster.
                enum:
                - kamaji
                - existing
                - local
                type: string
              version:
                description: Version is the one that the API server reports.
                type: string
              viewerSecret:
                description: |-
                  ViewerSecret holds a kubeconfig that can only read, under the key value, where
                  the administrator's is withheld.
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
