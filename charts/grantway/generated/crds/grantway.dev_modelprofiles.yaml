---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: modelprofiles.grantway.dev
spec:
  group: grantway.dev
  names:
    categories:
    - grantway
    kind: ModelProfile
    listKind: ModelProfileList
    plural: modelprofiles
    shortNames:
    - gwmodel
    singular: modelprofile
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.provider
      name: Provider
      type: string
    - jsonPath: .spec.model
      name: Model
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
        description: ModelProfile is a language model, for `model` tools and agent
          runs.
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
            description: ModelProfileSpec says how a model is reached, and who may
              name it.
            properties:
              apiKey:
                description: APIKey is left out for a server that needs none.
                properties:
                  secretKeyRef:
                    description: SecretKeyRef names the value.
                    properties:
                      key:
                        description: Key is the key within the Secret. White space
                          around its value is ignored.
                        maxLength: 253
                        pattern: ^[-._a-zA-Z0-9]+$
                        type: string
                      name:
                        description: Name is the Secret's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - key
                    - name
                    type: object
                required:
                - secretKeyRef
                type: object
              baseURL:
                description: 'BaseURL is as the provider''s SDKs take it. Default:
                  `https://api.openai.com/v1` or `https://api.anthropic.com`.'
                maxLength: 2048
                type: string
                x-kubernetes-validations:
                - message: must be an http or https URL without a user, password,
                    query or fragment
                  rule: self.matches('^https?://[^/?#@ ]+(/[^?# ]*)?$') && isURL(self)
              cost:
                description: 'Cost is the credits for each model call of an agent
                  run. Default: 0.'
                format: int64
                maximum: 1000000000
                minimum: 0
                type: integer
              maxOutputTokens:
                description: 'MaxOutputTokens caps each reply. Default: 4096.'
                format: int32
                maximum: 1000000
                minimum: 1
                type: integer
              model:
                description: Model is the provider's name for the model.
                maxLength: 253
                minLength: 1
                type: string
              provider:
                description: Provider is `Anthropic`, or `OpenAI` for any server that
                  is compatible with it.
                enum:
                - OpenAI
                - Anthropic
                type: string
              subjects:
                description: 'Subjects may name the profile in an agent run. Default:
                  nobody. The Tenant''s `agentRun.profile` is open to all who may
                  run.'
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
                x-kubernetes-validations:
                - message: anonymous callers can't start an agent run
                  rule: self.all(s, s.kind != 'Anonymous')
            required:
            - model
            - provider
            type: object
          status:
            description: Status is what every kind reports.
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
