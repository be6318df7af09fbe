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
                    The kind's page in Sluice's manual lists the fields.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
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
            description: |-
              GraphStatus is the state of each node.
              The kind's page in Sluice's manual lists the fields.
            type: object
            x-kubernetes-map-type: atomic
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .spec.pipeline
    served: true
    storage: true
    subresources:
      status: {}
