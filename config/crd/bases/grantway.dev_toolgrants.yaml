---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: toolgrants.grantway.dev
spec:
  group: grantway.dev
  names:
    categories:
    - grantway
    kind: ToolGrant
    listKind: ToolGrantList
    plural: toolgrants
    shortNames:
    - gwgrant
    singular: toolgrant
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.owner
      name: Owner
      type: string
    - jsonPath: .spec.permissions
      name: Permissions
      type: string
    - jsonPath: .spec.expiresAt
      name: Expires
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
          ToolGrant lets callers use tools on an owner's behalf. A call runs under one
          grant, and grants never combine. Its name is the `grant_id`. Deleting it revokes it.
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
            description: ToolGrantSpec says who may do what, for whom and when.
            properties:
              approval:
                description: Approval has calls wait for a person.
                properties:
                  approvers:
                    description: Approvers may decide, beside the owner and the tenant's
                      admins. The caller never may.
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
                      - message: name is required, except for kind Anonymous, which
                          takes none
                        rule: has(self.name) != (self.kind == 'Anonymous')
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                    x-kubernetes-validations:
                    - message: an approver is a User, a Group or an Agent
                      rule: self.all(s, s.kind in ['User', 'Group', 'Agent'])
                  permissions:
                    description: 'Permissions select the calls that need approval.
                      Default: all.'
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
                  ttl:
                    description: 'TTL is how long after it was first asked for a call
                      can be decided and run. Default: 1h.'
                    maxLength: 32
                    pattern: ^([0-9]{1,5}(h|m|s|ms)){1,4}$
                    type: string
                    x-kubernetes-validations:
                    - message: must be a positive duration, such as 90s, 10m or 24h
                      rule: duration(self) > duration('0s')
                type: object
              condition:
                description: |-
                  Condition is a CEL expression over `args`, `tool`, `caller` and `now`.
                  An error, or anything but `true`, denies the call. It hides nothing from lists.
                maxLength: 4096
                minLength: 1
                type: string
              credentials:
                description: Credentials are the owner's own for upstream servers,
                  used in place of the servers'.
                items:
                  description: |-
                    Credentials are an owner's own credentials for one server, which the agent never sees.
                    If one is missing the call fails. It never falls back to the server's.
                  properties:
                    env:
                      description: Env is for a hosted stdio server, which then runs
                        a process for this owner.
                      items:
                        description: EnvVar is one variable of a hosted server's environment.
                        properties:
                          name:
                            description: Name is the variable's name.
                            maxLength: 253
                            pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                            type: string
                            x-kubernetes-validations:
                            - message: names that start with GRANTWAY_BRIDGE_ are
                                the bridge's
                              rule: '!self.startsWith(''GRANTWAY_BRIDGE_'')'
                          value:
                            description: Value is the variable's value, for what is
                              not secret.
                            maxLength: 32768
                            type: string
                          valueFrom:
                            description: ValueFrom takes the value from a Secret.
                            properties:
                              secretKeyRef:
                                description: SecretKeyRef names the value.
                                properties:
                                  key:
                                    description: Key is the key within the Secret.
                                      White space around its value is ignored.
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
                        required:
                        - name
                        type: object
                        x-kubernetes-validations:
                        - message: set only one of value and valueFrom
                          rule: '!(has(self.value) && has(self.valueFrom))'
                      maxItems: 8
                      minItems: 1
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                    headers:
                      description: Headers are for a server that is reached over HTTP.
                      items:
                        description: Header is one header for the upstream.
                        properties:
                          name:
                            description: Name is the header's name.
                            maxLength: 128
                            pattern: ^[-!#$%&'*+.^_|~0-9A-Za-z]+$
                            type: string
                            x-kubernetes-validations:
                            - message: the gateway sets this header itself
                              rule: '!self.matches(''(?i)^(mcp-.*|grantway-.*|content-.*|accept|accept-encoding|connection|expect|host|idempotency-key|last-event-id|te|trailer|transfer-encoding|upgrade|traceparent|x-request-id)$'')'
                          prefix:
                            description: Prefix goes before the value, such as `"Bearer
                              "`.
                            maxLength: 128
                            type: string
                          secretKeyRef:
                            description: SecretKeyRef takes the value from a Secret.
                            properties:
                              key:
                                description: Key is the key within the Secret. White
                                  space around its value is ignored.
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
                          value:
                            description: Value is the header's value, for what is
                              not secret.
                            maxLength: 8192
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                        x-kubernetes-validations:
                        - message: set exactly one of value and secretKeyRef
                          rule: has(self.value) != has(self.secretKeyRef)
                      maxItems: 8
                      minItems: 1
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                    server:
                      description: Server is the McpServer's name.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                  required:
                  - server
                  type: object
                  x-kubernetes-validations:
                  - message: set headers or env
                    rule: has(self.headers) || has(self.env)
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - server
                x-kubernetes-list-type: map
              credits:
                description: Credits caps what is spent under the grant.
                properties:
                  limit:
                    description: Limit is the most that may be spent in a period.
                      Raising it is a top-up.
                    format: int64
                    minimum: 0
                    type: integer
                  per:
                    description: 'Per is `Grant` for one cap on all callers together,
                      or `Caller` for one each. Default: `Grant`.'
                    enum:
                    - Caller
                    - Grant
                    - Owner
                    - IP
                    - Tenant
                    type: string
                    x-kubernetes-validations:
                    - message: must be Grant or Caller
                      rule: self in ['Grant', 'Caller']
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
              expiresAt:
                description: 'ExpiresAt is when the grant ends. Default: never.'
                format: date-time
                pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,9})?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$
                type: string
              notBefore:
                description: 'NotBefore is when the grant starts. Default: at once.'
                format: date-time
                pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,9})?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$
                type: string
              owner:
                description: 'Owner is on whose behalf the callers act. Immutable.
                  Default: the tenant''s name.'
                maxLength: 253
                pattern: ^[^\x00-\x20\x7f]([^\x00-\x1f\x7f]*[^\x00-\x20\x7f])?$
                type: string
              permissions:
                description: Permissions are what the grant allows.
                items:
                  description: |-
                    Permission names what a tool needs, by default `<server>:<the tool's own name>`.
                    A trailing `*` matches any rest.
                  maxLength: 512
                  minLength: 1
                  pattern: ^[^*\x00-\x1f\x7f]*\*?$
                  type: string
                maxItems: 1000
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
              revoked:
                description: Revoked ends the grant and keeps its record.
                type: boolean
              revokedAt:
                description: |-
                  RevokedAt is set by `grantway grant revoke`. It has the effect of `revoked`, even if a manifest
                  that says `revoked: false` is applied again. Remove both to restore the grant.
                format: date-time
                pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,9})?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$
                type: string
              subjects:
                description: Subjects are the callers.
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
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: 'anonymous callers can''t hold a grant; set access: Public
                    on the tool instead'
                  rule: self.all(s, s.kind != 'Anonymous')
            required:
            - permissions
            - subjects
            type: object
            x-kubernetes-validations:
            - message: owner is immutable
              rule: has(self.owner) == has(oldSelf.owner) && (!has(self.owner) ||
                self.owner == oldSelf.owner)
            - fieldPath: .expiresAt
              message: must be after notBefore
              rule: '!has(self.notBefore) || !has(self.expiresAt) || self.notBefore
                < self.expiresAt'
          status:
            description: ToolGrantStatus reports whether a grant is in force.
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
              owner:
                description: Owner is the owner in force.
                type: string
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
