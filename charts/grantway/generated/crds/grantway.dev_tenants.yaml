---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: tenants.grantway.dev
spec:
  group: grantway.dev
  names:
    categories:
    - grantway
    kind: Tenant
    listKind: TenantList
    plural: tenants
    shortNames:
    - gwtenant
    singular: tenant
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.url
      name: URL
      type: string
    - jsonPath: .status.namespace
      name: Namespace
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
          Tenant gives one namespace its own gateway. It belongs to the cluster admin.
          Of two tenants on one host or namespace, the older wins and the other reports `Conflicted`.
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
            description: |-
              TenantSpec describes a tenant's gateway. A field that is left out takes its
              value from the chart's `tenantDefaults`, and then from the default given here.
            properties:
              agentRun:
                description: 'AgentRun switches the agent loop on. Default: off.'
                properties:
                  maxRounds:
                    description: 'MaxRounds caps a run''s model calls. Default: 8.'
                    format: int32
                    maximum: 100
                    minimum: 1
                    type: integer
                  profile:
                    description: Profile is the ModelProfile of a run that names none.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  tokenBudget:
                    description: 'TokenBudget caps the tokens, in and out, of a run''s
                      own model calls. Default: 200000.'
                    format: int64
                    minimum: 1
                    type: integer
                  treeTokenBudget:
                    description: 'TreeTokenBudget caps those, together with the tokens
                      of every model call that its tools make. Default: twice `tokenBudget`.'
                    format: int64
                    minimum: 1
                    type: integer
                required:
                - profile
                type: object
              allowQueryToken:
                description: 'AllowQueryToken accepts a token as `?token=`, where
                  proxies may log it. Default: false.'
                type: boolean
              allowedOrigins:
                description: AllowedOrigins are the browser origins that may call,
                  beside the tenant's own.
                items:
                  maxLength: 300
                  pattern: ^[a-z][-+.a-z0-9]*://[^/?#@*\s]+$
                  type: string
                maxItems: 64
                type: array
                x-kubernetes-list-type: set
              audit:
                description: Audit tunes the audit log.
                properties:
                  retention:
                    description: 'Retention is how long records are kept. Default:
                      720h.'
                    maxLength: 32
                    pattern: ^([0-9]{1,5}(h|m|s|ms)){1,4}$
                    type: string
                    x-kubernetes-validations:
                    - message: must be a positive duration, such as 90s, 10m or 24h
                      rule: duration(self) > duration('0s')
                type: object
              autoscaling:
                description: Autoscaling sets the number of pods by their CPU use.
                  It needs `database`.
                properties:
                  maxReplicas:
                    description: MaxReplicas is the most pods.
                    format: int32
                    maximum: 100
                    minimum: 2
                    type: integer
                  minReplicas:
                    description: 'MinReplicas is the fewest pods. Default: 2.'
                    format: int32
                    maximum: 100
                    minimum: 1
                    type: integer
                  targetCPUUtilizationPercentage:
                    description: 'TargetCPUUtilizationPercentage is the share of their
                      CPU request that pods should use. Default: 80.'
                    format: int32
                    maximum: 10000
                    minimum: 1
                    type: integer
                required:
                - maxReplicas
                type: object
                x-kubernetes-validations:
                - fieldPath: .maxReplicas
                  message: must not be under minReplicas
                  rule: '!has(self.minReplicas) || self.minReplicas <= self.maxReplicas'
              builtinTools:
                description: 'BuiltinTools are served to every authenticated caller.
                  Default: all of them.'
                items:
                  description: BuiltinTool is a tool that the gateway itself answers.
                  enum:
                  - owner_grants_list
                  - usage_summary
                  type: string
                type: array
                x-kubernetes-list-type: set
              dashboard:
                description: Dashboard lets people sign in at an issuer. Without it,
                  admins sign in by `grantway dashboard`.
                properties:
                  adminGroups:
                    description: AdminGroups are the groups, written `<issuer>/<group>`,
                      whose members are the tenant's admins.
                    items:
                      maxLength: 512
                      pattern: ^[-a-z0-9]+/.+$
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: set
                  clientID:
                    description: ClientID is the dashboard's client there. Its redirect
                      URI is `<url>/dashboard/callback`.
                    maxLength: 2048
                    minLength: 1
                    type: string
                  clientSecret:
                    description: ClientSecret is left out for a public client. Its
                      Secret needs no label, and is refused to every other resource.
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
                  issuer:
                    description: Issuer is the name of one of `issuers`.
                    maxLength: 63
                    type: string
                required:
                - clientID
                - issuer
                type: object
              database:
                description: |-
                  Database keeps the store in PostgreSQL. Its Secret is in the tenant's namespace, needs no label, and
                  is refused to every other resource. Adding it carries the SQLite store over, and there is no way back.
                properties:
                  secretKeyRef:
                    description: 'SecretKeyRef holds its URL: `postgres://USER:PASSWORD@HOST:PORT/DATABASE`.'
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
              delegation:
                description: 'Delegation says what signed-in people may grant. Default:
                  nothing.'
                properties:
                  maxDuration:
                    description: 'MaxDuration is the longest that such a grant lasts.
                      Default: 720h.'
                    maxLength: 32
                    pattern: ^([0-9]{1,5}(h|m|s|ms)){1,4}$
                    type: string
                    x-kubernetes-validations:
                    - message: must be a positive duration, such as 90s, 10m or 24h
                      rule: duration(self) > duration('0s')
                  rules:
                    description: Rules add up.
                    items:
                      description: DelegationRule lets the members of some groups
                        grant some permissions.
                      properties:
                        groups:
                          description: Groups are written `<issuer>/<group>`, or `<issuer>/*`
                            for all of an issuer's users.
                          items:
                            maxLength: 512
                            pattern: ^[-a-z0-9]+/.+$
                            type: string
                          maxItems: 64
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: set
                        permissions:
                          description: Permissions are the most that they may grant.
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
                      required:
                      - groups
                      - permissions
                      type: object
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - rules
                type: object
              egress:
                description: Egress opens addresses that the gateway otherwise refuses
                  to dial.
                properties:
                  allow:
                    description: Allow lists host names (`*.` matches subdomains),
                      addresses and CIDRs.
                    items:
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - message: must be a lower-case host name, an IP address or
                          a CIDR, without scheme or port
                        rule: isIP(self) || isCIDR(self) || self.matches('^([*][.])?([a-z0-9]([-a-z0-9]*[a-z0-9])?[.])*[-a-z0-9]*[a-z][-a-z0-9]*$')
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: set
                type: object
              instructions:
                description: Instructions is text for the model, sent when a client
                  connects.
                maxLength: 32768
                type: string
              issuers:
                description: Issuers are the OpenID Connect providers whose tokens
                  are accepted.
                items:
                  description: Issuer is an OpenID Connect provider whose JWTs the
                    gateway accepts. Their holders are written `user:<name>/<id>`.
                  properties:
                    audiences:
                      description: 'Audiences are those of which a token must name
                        one. Default: the tenant''s URL, and its MCP endpoint''s.'
                      items:
                        maxLength: 2048
                        minLength: 1
                        type: string
                      maxItems: 16
                      type: array
                      x-kubernetes-list-type: set
                    caBundle:
                      description: 'CABundle holds the PEM certificates that the issuer''s
                        must chain to. Default: the system''s.'
                      maxLength: 262144
                      type: string
                    clientID:
                      description: ClientID is the public client that MCP clients
                        sign in as, where the issuer does not let them register.
                      maxLength: 2048
                      type: string
                    groupsClaim:
                      description: 'GroupsClaim holds the user''s groups, which are
                        written `<name>/<group>`. Default: `groups`.'
                      maxLength: 253
                      type: string
                    impliedScopes:
                      description: ImpliedScopes are added to every token's scopes.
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
                    name:
                      description: Name is the issuer's part in the names of its users
                        and groups.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    requestScopes:
                      description: RequestScopes are what clients are told to ask
                        the issuer for.
                      items:
                        maxLength: 512
                        pattern: ^[!#-\[\]-~]+$
                        type: string
                      maxItems: 64
                      type: array
                      x-kubernetes-list-type: set
                    requiredClaims:
                      additionalProperties:
                        type: string
                      description: |-
                        RequiredClaims are claims that a token must have, each with that string or with a list that holds it.
                        They keep strangers out where others use the same issuer, as on GitHub Actions.
                      maxProperties: 16
                      type: object
                    scopesClaim:
                      description: 'ScopesClaim holds the token''s scopes. Default:
                        `scope` and `scp`.'
                      maxLength: 253
                      type: string
                    url:
                      description: URL is the tokens' `iss` claim, to the letter.
                        It must be https, unless it is on loopback.
                      maxLength: 2048
                      type: string
                      x-kubernetes-validations:
                      - message: must be an https URL without a user, query or fragment;
                          plain http is for localhost only
                        rule: self.matches('^(https://[^/?#@ ]+|http://(localhost|127[.]0[.]0[.]1)(:[0-9]+)?)(/[^?#
                          ]*)?$')
                    userClaim:
                      description: 'UserClaim holds the user''s id. In the name of
                        any claim, dots lead into objects. Default: `sub`.'
                      maxLength: 253
                      type: string
                  required:
                  - name
                  - url
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              maxStaleness:
                description: 'MaxStaleness is how long the gateway serves without
                  reaching the API server. Default: 1h.'
                maxLength: 32
                pattern: ^([0-9]{1,5}(h|m|s|ms)){1,4}$
                type: string
                x-kubernetes-validations:
                - message: must be a positive duration, such as 90s, 10m or 24h
                  rule: duration(self) > duration('0s')
              mcp:
                description: MCP tunes the MCP endpoint.
                properties:
                  aliases:
                    description: Aliases are more paths for the endpoint, beside `/mcp`.
                    items:
                      maxLength: 128
                      pattern: ^(/[A-Za-z0-9_~-][A-Za-z0-9._~-]*)+$
                      type: string
                      x-kubernetes-validations:
                      - message: this path belongs to another of the gateway's routes
                        rule: '!self.matches(''^/(agents[.]json|a2a|dashboard|api/v1/(tools|openapi[.]json|agents?|grants|approvals))(/|$)'')'
                    maxItems: 8
                    type: array
                    x-kubernetes-list-type: set
                  maxBatchCalls:
                    description: 'MaxBatchCalls caps the `tools/call` entries in a
                      batch; 0 refuses batches. Default: 1.'
                    format: int32
                    maximum: 32
                    minimum: 0
                    type: integer
                  streaming:
                    description: |-
                      Streaming set to false gives JSON replies only, with no session id and no stream,
                      and so no progress, logs, change notifications, or requests to the client. Default: true.
                    type: boolean
                  versions:
                    description: 'Versions are the revisions served. Default: all.'
                    items:
                      description: Revision is a revision of the Model Context Protocol.
                      enum:
                      - "2025-03-26"
                      - "2025-06-18"
                      - "2025-11-25"
                      - "2026-07-28"
                      type: string
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: set
                type: object
              namespace:
                description: |-
                  Namespace holds the gateway and the tenant's resources. It is created if missing,
                  and outlives the Tenant. Immutable. Default: the tenant's name.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              registration:
                description: 'Registration lets agents register themselves. Default:
                  off.'
                properties:
                  credits:
                    description: Credits caps what each registered agent spends.
                    properties:
                      limit:
                        description: Limit is the most that may be spent in a period.
                          Raising it is a top-up.
                        format: int64
                        minimum: 0
                        type: integer
                      resets:
                        description: 'Resets is `Never`, `Daily` or `Monthly`, in
                          UTC. Default: `Never`.'
                        enum:
                        - Never
                        - Daily
                        - Monthly
                        type: string
                    required:
                    - limit
                    type: object
                  groups:
                    description: Groups are those that registered agents are in.
                    items:
                      maxLength: 253
                      pattern: ^[^/\x00-\x1f\x7f]+$
                      type: string
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: set
                  maxAgents:
                    description: 'MaxAgents caps those that are registered and not
                      disabled. With 0 no more can register. Default: 1000.'
                    format: int32
                    maximum: 10000
                    minimum: 0
                    type: integer
                  scopes:
                    description: Scopes are those of a registered agent's token.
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
                    x-kubernetes-validations:
                    - message: an agent that registers itself can't be an owner
                      rule: '!(''grantway:owner'' in self)'
                  terms:
                    description: Terms is the text, or its URL, that an agent accepts
                      by registering.
                    maxLength: 32768
                    type: string
                type: object
              replicas:
                description: 'Replicas is the number of gateway pods. More than one
                  needs `database`. Default: 1.'
                format: int32
                maximum: 100
                minimum: 1
                type: integer
              resources:
                description: Resources are the gateway container's requests and limits.
                properties:
                  limits:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: Limits cap the container.
                    type: object
                  requests:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: Requests are reserved for the container.
                    type: object
                type: object
              route:
                description: 'Route says how requests reach the gateway. Default:
                  an Ingress of the default class.'
                properties:
                  httpRoute:
                    description: HTTPRoute routes through the Gateway API.
                    properties:
                      parentRefs:
                        description: ParentRefs are the Gateways that the route attaches
                          to.
                        items:
                          description: ParentRef has the shape of the Gateway API's
                            ParentReference.
                          properties:
                            group:
                              description: 'Group is the parent''s API group. Default:
                                `gateway.networking.k8s.io`.'
                              type: string
                            kind:
                              description: 'Kind is the parent''s kind. Default: `Gateway`.'
                              type: string
                            name:
                              description: Name is the parent's name.
                              minLength: 1
                              type: string
                            namespace:
                              description: 'Namespace is the parent''s namespace.
                                Default: the tenant''s.'
                              type: string
                            port:
                              description: Port picks the listeners on one port.
                              format: int32
                              maximum: 65535
                              minimum: 1
                              type: integer
                            sectionName:
                              description: SectionName picks one listener.
                              type: string
                          required:
                          - name
                          type: object
                        maxItems: 32
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: atomic
                    required:
                    - parentRefs
                    type: object
                  ingress:
                    description: Ingress routes through an Ingress.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations are set on the Ingress.
                        type: object
                      className:
                        description: 'ClassName is the IngressClass. Default: the
                          cluster''s default class.'
                        maxLength: 253
                        type: string
                      tlsSecretName:
                        description: TLSSecretName is the certificate's Secret in
                          the tenant's namespace. No other resource may name it.
                        maxLength: 253
                        type: string
                    type: object
                type: object
                x-kubernetes-validations:
                - message: set exactly one of ingress and httpRoute
                  rule: has(self.ingress) != has(self.httpRoute)
              storage:
                description: Storage is the volume that holds SQLite files. It outlives
                  the Tenant.
                properties:
                  className:
                    description: 'ClassName is the StorageClass, read when the volume
                      is first made. Default: the cluster''s default class.'
                    maxLength: 253
                    type: string
                  size:
                    anyOf:
                    - type: integer
                    - type: string
                    description: 'Size can grow if the class allows it, and never
                      shrinks. Default: 1Gi.'
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                type: object
              toolSearch:
                description: 'ToolSearch gives a caller with many tools a short list
                  instead. Default: off.'
                properties:
                  above:
                    description: Above is the most tools that a caller is shown whole.
                    format: int32
                    maximum: 10000
                    minimum: 0
                    type: integer
                  alwaysList:
                    description: AlwaysList names the tools that stay in the short
                      list. A trailing `*` matches any rest.
                    items:
                      pattern: ^[A-Za-z0-9_-]{1,48}\*?$
                      type: string
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: set
                required:
                - above
                type: object
              url:
                description: 'URL is the public base URL, without a path. Default:
                  `<name>.<the chart''s domain>`.'
                maxLength: 300
                type: string
                x-kubernetes-validations:
                - message: must be http(s)://host[:port] in lower case, without a
                    path
                  rule: self.matches('^https?://[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*(:[0-9]{1,5})?/?$')
            type: object
            x-kubernetes-validations:
            - message: namespace is immutable
              rule: has(self.__namespace__) == has(oldSelf.__namespace__) && (!has(self.__namespace__)
                || self.__namespace__ == oldSelf.__namespace__)
            - message: set replicas or autoscaling, not both
              rule: '!(has(self.replicas) && has(self.autoscaling))'
          status:
            description: TenantStatus reports on the tenant's gateway.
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
              namespace:
                description: Namespace is the namespace in force.
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              url:
                description: URL is the public base URL in force.
                type: string
              warnings:
                description: Warnings name what is accepted but probably not meant,
                  such as a permission that matches no tool.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
            type: object
        type: object
        x-kubernetes-validations:
        - message: 'a Tenant''s name must be a DNS label: at most 63 of a-z, 0-9 and
            ''-'''
          rule: self.metadata.name.matches('^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$')
    served: true
    storage: true
    subresources:
      status: {}
