---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: metricchecks.sluice.dev
spec:
  group: sluice.dev
  names:
    categories:
    - sluice
    kind: MetricCheck
    listKind: MetricCheckList
    plural: metricchecks
    singular: metriccheck
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.value
      name: Value
      type: string
    - jsonPath: .status.result
      name: Result
      type: string
    - jsonPath: .status.lastEvaluatedAt
      name: Sampled
      type: date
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
          MetricCheck is a query and a threshold. Gates in its namespace read it as
          metrics["NAME"].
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
            description: MetricCheckSpec says what to ask, and what a good answer
              is.
            properties:
              interval:
                default: 1m
                description: Interval is the time between samples while a release
                  waits for one.
                maxLength: 32
                pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                type: string
                x-kubernetes-validations:
                - message: must be at least 1s
                  rule: duration(self) >= duration('1s')
              prometheusURL:
                description: PrometheusURL is the server's address, without /api/v1.
                maxLength: 2048
                type: string
                x-kubernetes-validations:
                - message: must be an http:// or https:// URL with no query and no
                    user; put credentials in the Secret that secretRef names
                  rule: self.matches('^https?://[^/@?# ]+(/[^?# ]*)?$')
              provider:
                default: prometheus
                description: Provider is the kind of server. Any with Prometheus's
                  query API counts as prometheus.
                enum:
                - prometheus
                type: string
              query:
                description: |-
                  Query is PromQL that gives a scalar, or exactly one series. In a quoted string it
                  may use $(version), $(environment) and $(pipeline), and is then asked for each release.
                maxLength: 8192
                minLength: 1
                type: string
              secretRef:
                description: |-
                  SecretRef names a Secret with the key token, or username and password; and
                  optionally ca.crt, and header.NAME for each further header to send.
                properties:
                  name:
                    description: Name is the object's name.
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              threshold:
                description: Threshold is what the value must satisfy to pass.
                properties:
                  operator:
                    description: Operator is the comparison.
                    enum:
                    - lt
                    - gt
                    - lte
                    - gte
                    - eq
                    type: string
                  value:
                    description: Value is the number to compare with.
                    type: number
                required:
                - operator
                - value
                type: object
            required:
            - prometheusURL
            - query
            - threshold
            type: object
          status:
            description: |-
              MetricCheckStatus is the latest sample. Ready is true if it is a number,
              whether or not that passes, and otherwise says why it is none.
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
              lastEvaluatedAt:
                description: LastEvaluatedAt is when the query was sent.
                format: date-time
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              result:
                description: Result is how the sample compares with the threshold.
                enum:
                - Pass
                - Fail
                - Unknown
                type: string
              samples:
                description: Samples are there in place of value and result where
                  the query is about a release.
                items:
                  description: MetricSample is the latest answer to a query about
                    one release.
                  properties:
                    environment:
                      description: Environment is $(environment).
                      type: string
                    lastEvaluatedAt:
                      description: LastEvaluatedAt is when the query was sent.
                      format: date-time
                      type: string
                    message:
                      description: Message says why there is no value.
                      type: string
                    pipeline:
                      description: Pipeline is $(pipeline).
                      type: string
                    result:
                      description: Result is how the sample compares with the threshold.
                      enum:
                      - Pass
                      - Fail
                      - Unknown
                      type: string
                    value:
                      description: Value is the sample in decimal notation. It is
                        empty if the result is Unknown.
                      type: string
                    version:
                      description: Version is $(version).
                      type: string
                  required:
                  - lastEvaluatedAt
                  - result
                  type: object
                type: array
              value:
                description: Value is the sample in decimal notation. It is empty
                  if the result is Unknown.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
