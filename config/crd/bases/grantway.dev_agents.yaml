---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: agents.grantway.dev
spec:
  group: grantway.dev
  names:
    categories:
    - grantway
    kind: Agent
    listKind: AgentList
    plural: agents
    shortNames:
    - gwagent
    singular: agent
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.activeTokens
      name: Tokens
      type: integer
    - jsonPath: .spec.groups
      name: Groups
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
        description: Agent is a caller, written `agent:<name>`, with the tokens that
          it signs in with.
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
            description: AgentSpec holds an agent's tokens and groups.
            properties:
              credits:
                description: Credits caps what the agent spends, under all grants
                  together.
                properties:
                  limit:
                    description: Limit is the most that may be spent in a period.
                      Raising it is a top-up.
                    format: int64
                    minimum: 0
                    type: integer
                  resets:
                    description: 'Resets is `Never`, `Daily` or `Monthly`, in UTC.
                      Default: `Never`.'
                    enum:
                    - Never
                    - Daily
                    - Monthly
                    type: string
                required:
                - limit
                type: object
              disabled:
                description: Disabled refuses all of the agent's tokens.
                type: boolean
              disabledAt:
                description: |-
                  DisabledAt is set by `grantway agent disable`. It has the effect of `disabled`, even if a manifest
                  that says `disabled: false` is applied again. Remove both to enable the agent.
                format: date-time
                pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,9})?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$
                type: string
              groups:
                description: Groups let grants and policies name many agents at once.
                items:
                  maxLength: 253
                  pattern: ^[^/\x00-\x1f\x7f]+$
                  type: string
                maxItems: 256
                type: array
                x-kubernetes-list-type: set
              revokedTokens:
                additionalProperties:
                  type: string
                description: |-
                  RevokedTokens has the names of tokens that are refused even if `tokens` lists them, each with the
                  time of its revocation. Applying an earlier manifest restores `tokens`, and leaves these.
                maxProperties: 4096
                type: object
              tokens:
                description: Tokens are what the agent signs in with. A token that
                  two entries share works for neither.
                items:
                  description: Token is one credential, and the most that its holder
                    may do.
                  properties:
                    expiresAt:
                      description: 'ExpiresAt is when the token stops working. Default:
                        never.'
                      format: date-time
                      pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,9})?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$
                      type: string
                    name:
                      description: Name tells the agent's tokens apart in the audit
                        log.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                      type: string
                    scopes:
                      description: Scopes are the permissions that the token may use.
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
                    secretKeyRef:
                      description: SecretKeyRef takes the token's text from a Secret.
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
                    serviceAccount:
                      description: ServiceAccount accepts that account's projected
                        tokens, if their audience is the tenant's URL.
                      properties:
                        name:
                          description: Name is the ServiceAccount's name.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                        namespace:
                          description: Namespace is the ServiceAccount's namespace.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                      required:
                      - name
                      - namespace
                      type: object
                    sha256:
                      description: SHA256 is the hash of the token's text, as 64 hex
                        digits.
                      maxLength: 1024
                      type: string
                      x-kubernetes-validations:
                      - message: 'must be 64 hex digits: the SHA-256 of the token,
                          not the token'
                        rule: self.matches('^[0-9a-fA-F]{64}$')
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of sha256, secretKeyRef and serviceAccount
                    rule: '[has(self.sha256), has(self.secretKeyRef), has(self.serviceAccount)].exists_one(set,
                      set)'
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            type: object
          status:
            description: AgentStatus reports on an agent's tokens.
            properties:
              activeTokens:
                description: ActiveTokens counts the tokens that work now.
                format: int32
                type: integer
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
        type: object
    served: true
    storage: true
    subresources:
      status: {}
