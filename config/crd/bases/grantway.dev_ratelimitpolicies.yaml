---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: ratelimitpolicies.grantway.dev
spec:
  group: grantway.dev
  names:
    categories:
    - grantway
    kind: RateLimitPolicy
    listKind: RateLimitPolicyList
    plural: ratelimitpolicies
    shortNames:
    - gwlimit
    singular: ratelimitpolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.per
      name: Per
      type: string
    - jsonPath: .status.limits
      name: Limits
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          RateLimitPolicy caps requests. Every limit that matches a request must have
          room, and a refused request uses up none. Its counters survive restarts and edits.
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
            description: RateLimitPolicySpec says which requests are counted, and
              how many may pass.
            properties:
              limits:
                description: Limits all apply at once.
                items:
                  description: Limit admits a number of requests in a window, which
                    opens with its first request.
                  properties:
                    count:
                      description: Count is never exceeded. Up to 100 it is exact;
                        a larger one may refuse at most 5% early.
                      format: int64
                      minimum: 1
                      type: integer
                    window:
                      description: Window is the window's length. It names the counter,
                        so a new length starts a new count.
                      maxLength: 32
                      pattern: ^([0-9]{1,5}(h|m|s|ms)){1,4}$
                      type: string
                      x-kubernetes-validations:
                      - message: must be a positive duration, such as 90s, 10m or
                          24h
                        rule: duration(self) > duration('0s')
                  required:
                  - count
                  - window
                  type: object
                maxItems: 8
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: two limits have the same window
                  rule: self.all(a, self.exists_one(b, duration(a.window) == duration(b.window)))
              operations:
                default:
                - Call
                description: 'Operations share one counter: `Call`, `List` (initialize,
                  ping, discovery and lists), `Run` (an agent run) and `Register`.'
                items:
                  description: Operation is a kind of request.
                  enum:
                  - Call
                  - List
                  - Run
                  - Register
                  type: string
                maxItems: 4
                minItems: 1
                type: array
                x-kubernetes-list-type: set
              per:
                default: Caller
                description: |-
                  Per keeps a counter for each `Caller`, `Grant`, `Owner` or `IP`, or one for the `Tenant`.
                  A call with no grant counts by its caller, and an anonymous caller by its address.
                enum:
                - Caller
                - Grant
                - Owner
                - IP
                - Tenant
                type: string
              permissions:
                description: 'Permissions select the calls that count. Default: all.'
                items:
                  description: |-
                    Permission names what a tool needs, by default `<server>:<the tool's own name>`.
                    A trailing `*` matches any rest.
                  maxLength: 512
                  minLength: 1
                  pattern: ^[^*\x00-\x1f\x7f]*\*?$
                  type: string
                maxItems: 1000
                type: array
                x-kubernetes-list-type: atomic
              subjects:
                description: 'Subjects select the callers that count. Default: everyone.'
                items:
                  description: Subject selects callers.
                  properties:
                    kind:
                      description: Kind is `Agent`, `Group`, `User`, `RegisteredAgent`
                        or, in a RateLimitPolicy, `Anonymous`.
                      enum:
                      - Agent
                      - Group
                      - User
                      - RegisteredAgent
                      - Anonymous
                      type: string
                    name:
                      description: |-
                        Name is the Agent's or the group's name, or the registered agent's id.
                        An issuer's users and groups are written `<issuer>/<id>` and `<issuer>/<group>`.
                      maxLength: 512
                      minLength: 1
                      type: string
                  required:
                  - kind
                  type: object
                  x-kubernetes-validations:
                  - message: name is required, except for kind Anonymous, which takes
                      none
                    rule: has(self.name) != (self.kind == 'Anonymous')
                maxItems: 256
                type: array
                x-kubernetes-list-type: atomic
            required:
            - limits
            type: object
            x-kubernetes-validations:
            - fieldPath: .permissions
              message: permissions select calls, so operations must include Call
              rule: '!has(self.permissions) || size(self.permissions) == 0 || !has(self.operations)
                || ''Call'' in self.operations'
          status:
            description: RateLimitPolicyStatus reports on a policy.
            properties:
              conditions:
                description: Conditions holds `Ready`, whose message says what to
                  do when it is false.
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
              limits:
                description: Limits sums up the limits in force, such as `1/10m, 5/24h`.
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              warnings:
                description: Warnings name what is accepted but probably not meant,
                  such as a permission that matches no tool.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
