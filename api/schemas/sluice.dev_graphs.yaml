---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: graphs.sluice.dev
spec:
  group: sluice.dev
  names:
    categories:
    - sluice
    kind: Graph
    listKind: GraphList
    plural: graphs
    singular: graph
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.pipeline
      name: Pipeline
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
        description: |-
          Graph is the route of one Bundle, with a node for each environment, each of
          its gates, and each MetricCheck that a gate reads. Only the controller writes it.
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
            description: GraphSpec is a Pipeline and its gates, translated for one
              Bundle.
            properties:
              bundle:
                description: Bundle is the Bundle's name.
                type: string
              bundleUID:
                description: BundleUID is the Bundle's UID.
                type: string
              nodes:
                description: Nodes are in the order in which a release reaches them.
                items:
                  description: |-
                    GraphNode is an environment, which becomes a PromotionStep; a gate, which becomes
                    a PolicyGateInstance; or a MetricCheck, which is sampled for a gate.
                  properties:
                    dependsOn:
                      description: DependsOn names the nodes that must be ready first.
                      items:
                        type: string
                      type: array
                    environment:
                      description: Environment is the environment that the node is,
                        or guards.
                      type: string
                    gate:
                      description: Gate is set on a gate's node.
                      properties:
                        exemptRollbacks:
                          description: ExemptRollbacks lets a rollback pass while
                            the gate is closed.
                          type: boolean
                        expression:
                          description: Expression is CEL that gives true where the
                            release may pass. Only a gate with verify may leave it
                            out.
                          maxLength: 4096
                          minLength: 1
                          type: string
                        message:
                          description: Message is shown while the gate is closed.
                            The default is the expression.
                          maxLength: 1024
                          type: string
                        name:
                          description: Name is the PolicyGate's name.
                          type: string
                        namespace:
                          description: Namespace is the PolicyGate's namespace.
                          type: string
                        recheckInterval:
                          description: |-
                            RecheckInterval evaluates the gate at least this often, but at most once a second. Without it the gate
                            is evaluated when what it reads changes, time included.
                          maxLength: 32
                          pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                          type: string
                        skipPermission:
                          description: |-
                            SkipPermission makes this a gate that lets a release skip the environments
                            that it applies to, while it is true. It counts only in a policy namespace.
                          type: boolean
                        timezone:
                          description: Timezone is the IANA zone of schedule.*. The
                            default is UTC.
                          maxLength: 64
                          type: string
                        when:
                          default: pre-deploy
                          description: |-
                            When is pre-deploy to hold back the write, or post-deploy to hold back the
                            verdict on a release that has been written.
                          enum:
                          - pre-deploy
                          - post-deploy
                          type: string
                      required:
                      - name
                      - namespace
                      type: object
                    metricCheck:
                      description: MetricCheck is set on a MetricCheck's node.
                      properties:
                        name:
                          description: Name is the MetricCheck's name.
                          type: string
                        namespace:
                          description: Namespace is the MetricCheck's namespace, which
                            is the gate's.
                          type: string
                        readBy:
                          description: |-
                            ReadBy names the gate's node, whose state this node has. The gate does not
                            depend on this node, since its answer may not need the metric.
                          type: string
                      required:
                      - name
                      - namespace
                      - readBy
                      type: object
                    name:
                      description: |-
                        Name is the environment's name, ENVIRONMENT/NAMESPACE/GATE for a gate, or
                        ENVIRONMENT/NAMESPACE/GATE/CHECK for a MetricCheck.
                      type: string
                  required:
                  - environment
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              pipeline:
                description: Pipeline is the Pipeline's name.
                type: string
              rollback:
                description: Rollback is true for the Graph of a rollback, which never
                  takes another route.
                type: boolean
            required:
            - bundle
            - bundleUID
            - nodes
            - pipeline
            type: object
            x-kubernetes-map-type: atomic
          status:
            description: GraphStatus is the state of each node.
            properties:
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
              nodes:
                description: Nodes are in the order of the spec.
                items:
                  description: GraphNodeStatus is the state of one node.
                  properties:
                    name:
                      description: Name is the node's name.
                      type: string
                    state:
                      description: State is how far the node has come.
                      enum:
                      - Waiting
                      - Active
                      - Ready
                      - Failed
                      - Superseded
                      - Stopped
                      type: string
                  required:
                  - name
                  - state
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
            type: object
            x-kubernetes-map-type: atomic
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .spec.pipeline
    served: true
    storage: true
    subresources:
      status: {}
