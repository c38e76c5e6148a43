---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: mcpservers.grantway.dev
spec:
  group: grantway.dev
  names:
    categories:
    - grantway
    kind: McpServer
    listKind: McpServerList
    plural: mcpservers
    shortNames:
    - gwserver
    singular: mcpserver
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.tools
      name: Tools
      type: integer
    - jsonPath: .status.revision
      name: Revision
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
        description: McpServer is a source of tools.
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
            description: McpServerSpec has exactly one source, and says how its tools
              are offered.
            properties:
              access:
                description: |-
                  Access is `Grant` (the permission in the token's scopes and in one active grant),
                  `Token` (the scope alone), `Public` (anyone) or `Hidden` (nobody). Default: `Grant`.
                enum:
                - Grant
                - Token
                - Public
                - Hidden
                type: string
              caBundle:
                description: 'CABundle holds the PEM certificates that the upstream''s
                  must chain to. Default: the system''s.'
                maxLength: 262144
                type: string
              cost:
                description: 'Cost is the credits that a call is charged, to its caller
                  and to its grant. Default: 0.'
                format: int64
                maximum: 1000000000
                minimum: 0
                type: integer
              headers:
                description: Headers are sent with every request to the upstream.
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
                    value:
                      description: Value is the header's value, for what is not secret.
                      maxLength: 8192
                      minLength: 1
                      type: string
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of value and secretKeyRef
                    rule: has(self.value) != has(self.secretKeyRef)
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              hosted:
                description: Hosted is an MCP server that Grantway runs.
                properties:
                  args:
                    description: Args follow the command.
                    items:
                      maxLength: 32768
                      type: string
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: atomic
                  command:
                    description: |-
                      Command is the program and its first arguments. No shell reads it. Here, in `args`
                      and in `env`, `$(NAME)` stands for a variable of `env`, and `$$` for `$`.
                    items:
                      maxLength: 32768
                      minLength: 1
                      type: string
                    maxItems: 64
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                  env:
                    description: Env is added to the image's environment, or without
                      a cluster to `PATH` and `HOME`.
                    items:
                      description: EnvVar is one variable of a hosted server's environment.
                      properties:
                        name:
                          description: Name is the variable's name.
                          maxLength: 253
                          pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                          type: string
                          x-kubernetes-validations:
                          - message: names that start with GRANTWAY_BRIDGE_ are the
                              bridge's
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
                          required:
                          - secretKeyRef
                          type: object
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: set only one of value and valueFrom
                        rule: '!(has(self.value) && has(self.valueFrom))'
                    maxItems: 128
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  image:
                    description: Image is the server's container image. A cluster
                      requires it; without one it is not used.
                    maxLength: 512
                    pattern: ^[!-~]+$
                    type: string
                  imagePullSecrets:
                    description: 'ImagePullSecrets name Secrets, each labelled `grantway.dev/allow:
                      "true"`, that open the image''s registry.'
                    items:
                      description: LocalRef names an object in the same namespace.
                      properties:
                        name:
                          description: Name is the object's name.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  mounts:
                    description: Mounts give the server files. Only in a cluster.
                    items:
                      description: Mount is a folder in a hosted server's container,
                        with exactly one source.
                      properties:
                        configMap:
                          description: ConfigMap gives a file for each key.
                          properties:
                            name:
                              description: Name is the object's name.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                          required:
                          - name
                          type: object
                        emptyDir:
                          description: EmptyDir, written `{}`, is a writable folder
                            that lasts as long as the pod.
                          type: object
                        mountPath:
                          description: MountPath is the folder's absolute path.
                          maxLength: 512
                          pattern: ^(/\.?[-_A-Za-z0-9][-._A-Za-z0-9]*)+$
                          type: string
                          x-kubernetes-validations:
                          - message: /tmp, /home/mcp and /.grantway are mounted already
                            rule: '!(self in [''/tmp'', ''/home/mcp'']) && !self.startsWith(''/.grantway'')'
                        persistentVolumeClaim:
                          description: 'PersistentVolumeClaim keeps files across restarts.
                            It must be labelled `grantway.dev/allow: "true"`.'
                          properties:
                            claimName:
                              description: ClaimName is the claim's name.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                              x-kubernetes-validations:
                              - message: a gateway's volume can't be mounted
                                rule: '!self.startsWith(''grantway-store-'')'
                          required:
                          - claimName
                          type: object
                        readOnly:
                          description: ReadOnly keeps the server from writing. A Secret
                            or ConfigMap is never writable.
                          type: boolean
                        secret:
                          description: 'Secret gives a file for each key. It must
                            be labelled `grantway.dev/allow: "true"`.'
                          properties:
                            secretName:
                              description: SecretName is the Secret's name.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                          required:
                          - secretName
                          type: object
                      required:
                      - mountPath
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of secret, configMap, persistentVolumeClaim
                          and emptyDir
                        rule: '[has(self.secret), has(self.configMap), has(self.persistentVolumeClaim),
                          has(self.emptyDir)].exists_one(set, set)'
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - mountPath
                    x-kubernetes-list-type: map
                  path:
                    description: 'Path is an HTTP server''s MCP endpoint. Default:
                      `/mcp`.'
                    maxLength: 1024
                    pattern: ^/[-A-Za-z0-9._~/]*$
                    type: string
                  port:
                    description: Port is where an HTTP server listens. Loopback is
                      enough.
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                    x-kubernetes-validations:
                    - message: port 15980 is the bridge's
                      rule: self != 15980
                  resources:
                    description: |-
                      Resources are those of the container, which holds all of the server's processes.
                      Only in a cluster. Default: requests of 50m and 64Mi.
                    properties:
                      limits:
                        description: Limits cap the container.
                        properties:
                          cpu:
                            allOf:
                            - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            - pattern: ^[0-9]{1,9}(\.[0-9]{1,3})?m?$
                            anyOf:
                            - type: integer
                            - type: string
                            description: CPU is in cores.
                            x-kubernetes-int-or-string: true
                          ephemeral-storage:
                            allOf:
                            - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            - pattern: ^[0-9]{1,15}(\.[0-9]{1,3})?([kMGT]|[KMGT]i)?$
                            anyOf:
                            - type: integer
                            - type: string
                            description: EphemeralStorage is in bytes, and covers
                              `/tmp`, the home folder and each `emptyDir`.
                            x-kubernetes-int-or-string: true
                          memory:
                            allOf:
                            - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            - pattern: ^[0-9]{1,15}(\.[0-9]{1,3})?([kMGT]|[KMGT]i)?$
                            anyOf:
                            - type: integer
                            - type: string
                            description: Memory is in bytes.
                            x-kubernetes-int-or-string: true
                        type: object
                      requests:
                        description: Requests are reserved for the container.
                        properties:
                          cpu:
                            allOf:
                            - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            - pattern: ^[0-9]{1,9}(\.[0-9]{1,3})?m?$
                            anyOf:
                            - type: integer
                            - type: string
                            description: CPU is in cores.
                            x-kubernetes-int-or-string: true
                          ephemeral-storage:
                            allOf:
                            - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            - pattern: ^[0-9]{1,15}(\.[0-9]{1,3})?([kMGT]|[KMGT]i)?$
                            anyOf:
                            - type: integer
                            - type: string
                            description: EphemeralStorage is in bytes, and covers
                              `/tmp`, the home folder and each `emptyDir`.
                            x-kubernetes-int-or-string: true
                          memory:
                            allOf:
                            - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            - pattern: ^[0-9]{1,15}(\.[0-9]{1,3})?([kMGT]|[KMGT]i)?$
                            anyOf:
                            - type: integer
                            - type: string
                            description: Memory is in bytes.
                            x-kubernetes-int-or-string: true
                        type: object
                    type: object
                  runAsUser:
                    description: 'RunAsUser is the server''s user and group id. Only
                      in a cluster. Default: 65532.'
                    format: int32
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  serviceAccountName:
                    description: |-
                      ServiceAccountName gives the server that account's token. The account must be labelled
                      `grantway.dev/allow: "true"`. Only in a cluster. Default: no token.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                    x-kubernetes-validations:
                    - message: accounts whose names start with grantway- are Grantway's
                        own
                      rule: '!self.startsWith(''grantway-'')'
                  transport:
                    description: 'Transport is `Stdio` or, only in a cluster, `HTTP`.
                      Default: `Stdio`.'
                    enum:
                    - Stdio
                    - HTTP
                    type: string
                type: object
                x-kubernetes-validations:
                - message: command is required for the Stdio transport
                  rule: has(self.command) || has(self.transport) && self.transport
                    == 'HTTP'
                - message: the HTTP transport needs image and port, and Stdio takes
                    neither port nor path
                  rule: 'has(self.transport) && self.transport == ''HTTP'' ? has(self.port)
                    && has(self.image) : !has(self.port) && !has(self.path)'
              idempotency:
                description: 'Idempotency is `None`, or `Optional` or `Required` for
                  a tool that is listed with a `request_id` argument. Default: `None`.'
                enum:
                - None
                - Optional
                - Required
                type: string
              maxResultChars:
                description: 'MaxResultChars cuts a result''s text, never its structured
                  content. Default: 0, no cut.'
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              model:
                description: Model turns prompts into tools.
                properties:
                  profile:
                    description: Profile is the ModelProfile's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  tools:
                    description: Tools are the questions that callers may ask.
                    items:
                      description: ModelTool is a prompt, offered as a tool.
                      properties:
                        description:
                          description: Description tells the caller what the tool
                            does.
                          type: string
                        inputSchema:
                          description: 'InputSchema is the JSON Schema of the arguments.
                            Default: any object.'
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        name:
                          description: Name is the tool's own name, before the prefix.
                          maxLength: 128
                          pattern: ^[A-Za-z0-9_-]+$
                          type: string
                        outputSchema:
                          description: OutputSchema is the JSON Schema of the result,
                            an object. The model's output is always checked against
                            it.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        prompt:
                          description: Prompt holds the instructions. The arguments
                            reach the model apart from it, as data.
                          minLength: 1
                          type: string
                      required:
                      - name
                      - outputSchema
                      - prompt
                      type: object
                    maxItems: 1000
                    minItems: 1
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                required:
                - profile
                - tools
                type: object
              oauth:
                description: OAuth has the gateway get access tokens for the upstream.
                properties:
                  clientCredentials:
                    description: ClientCredentials gets one token for all calls.
                    properties:
                      audience:
                        description: Audience is sent as the `audience` parameter.
                        maxLength: 2048
                        type: string
                      clientID:
                        description: ClientID is the client's id.
                        maxLength: 2048
                        minLength: 1
                        type: string
                      clientSecret:
                        description: ClientSecret is the client's secret.
                        properties:
                          secretKeyRef:
                            description: SecretKeyRef names the value.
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
                        required:
                        - secretKeyRef
                        type: object
                      resource:
                        description: Resource is sent as the `resource` parameter
                          of RFC 8707.
                        maxLength: 2048
                        type: string
                      scopes:
                        description: Scopes are asked for.
                        items:
                          maxLength: 512
                          pattern: ^[!#-\[\]-~]+$
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: set
                      tokenURL:
                        description: TokenURL is the token endpoint. It must be https,
                          unless it is on loopback or a Service of the cluster.
                        maxLength: 2048
                        type: string
                        x-kubernetes-validations:
                        - message: must be an https URL without a user or fragment;
                            plain http is for localhost and *.svc only
                          rule: self.matches('^(https://[^/?#@ ]+|http://(localhost|127[.]0[.]0[.]1|[-a-z0-9.]+[.]svc([.]cluster[.]local)?)(:[0-9]+)?)([/?][^#
                            ]*)?$')
                    required:
                    - clientID
                    - clientSecret
                    - tokenURL
                    type: object
                  tokenExchange:
                    description: TokenExchange trades each caller's JWT for a token
                      of its own, by RFC 8693.
                    properties:
                      audience:
                        description: Audience is sent as the `audience` parameter.
                        maxLength: 2048
                        type: string
                      clientID:
                        description: ClientID is the client's id.
                        maxLength: 2048
                        minLength: 1
                        type: string
                      clientSecret:
                        description: ClientSecret is the client's secret.
                        properties:
                          secretKeyRef:
                            description: SecretKeyRef names the value.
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
                        required:
                        - secretKeyRef
                        type: object
                      resource:
                        description: Resource is sent as the `resource` parameter
                          of RFC 8707.
                        maxLength: 2048
                        type: string
                      scopes:
                        description: Scopes are asked for.
                        items:
                          maxLength: 512
                          pattern: ^[!#-\[\]-~]+$
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: set
                      tokenURL:
                        description: TokenURL is the token endpoint. It must be https,
                          unless it is on loopback or a Service of the cluster.
                        maxLength: 2048
                        type: string
                        x-kubernetes-validations:
                        - message: must be an https URL without a user or fragment;
                            plain http is for localhost and *.svc only
                          rule: self.matches('^(https://[^/?#@ ]+|http://(localhost|127[.]0[.]0[.]1|[-a-z0-9.]+[.]svc([.]cluster[.]local)?)(:[0-9]+)?)([/?][^#
                            ]*)?$')
                    required:
                    - clientID
                    - clientSecret
                    - tokenURL
                    type: object
                type: object
                x-kubernetes-validations:
                - message: set exactly one of clientCredentials and tokenExchange
                  rule: has(self.clientCredentials) != has(self.tokenExchange)
              openapi:
                description: OpenAPI turns an HTTP API's operations into tools.
                properties:
                  baseURL:
                    description: |-
                      BaseURL goes before each operation's path. Default: from the document's `servers`.
                      A document that is fetched may choose only a server on its own origin.
                    maxLength: 2048
                    type: string
                    x-kubernetes-validations:
                    - message: must be an http or https URL without a user, password,
                        query or fragment
                      rule: self.matches('^https?://[^/?#@ ]+(/[^?# ]*)?$') && isURL(self)
                  configMapKeyRef:
                    description: ConfigMapKeyRef takes the document from a ConfigMap.
                    properties:
                      key:
                        description: Key is the key within the ConfigMap's `data`
                          or `binaryData`.
                        maxLength: 253
                        pattern: ^[-._a-zA-Z0-9]+$
                        type: string
                      name:
                        description: Name is the ConfigMap's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - key
                    - name
                    type: object
                  url:
                    description: URL is where the document is, as JSON or YAML. The
                      fetch carries `headers` only if this is on the API's origin.
                    maxLength: 2048
                    type: string
                    x-kubernetes-validations:
                    - message: must be an http or https URL without a user, password
                        or fragment
                      rule: self.matches('^https?://[^/?#@ ]+([/?][^# ]*)?$') && isURL(self)
                type: object
                x-kubernetes-validations:
                - message: set exactly one of url and configMapKeyRef
                  rule: has(self.url) != has(self.configMapKeyRef)
              ownerCredentials:
                description: OwnerCredentials names the credentials that a signed-in
                  owner may enter for this server.
                properties:
                  env:
                    description: 'Env are variable names, for a hosted stdio server.
                      Default: none.'
                    items:
                      description: EnvName is the name of a variable in a hosted server's
                        environment.
                      maxLength: 253
                      pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                      type: string
                      x-kubernetes-validations:
                      - message: names that start with GRANTWAY_BRIDGE_ are the bridge's
                        rule: '!self.startsWith(''GRANTWAY_BRIDGE_'')'
                    maxItems: 8
                    type: array
                    x-kubernetes-list-type: set
                  headers:
                    description: 'Headers are header names. Default: `Authorization`,
                      for a server that is reached over HTTP.'
                    items:
                      description: HeaderName is the name of a header for the upstream.
                      maxLength: 128
                      pattern: ^[-!#$%&'*+.^_|~0-9A-Za-z]+$
                      type: string
                      x-kubernetes-validations:
                      - message: the gateway sets this header itself
                        rule: '!self.matches(''(?i)^(mcp-.*|grantway-.*|content-.*|accept|accept-encoding|connection|expect|host|idempotency-key|last-event-id|te|trailer|transfer-encoding|upgrade|traceparent|x-request-id)$'')'
                    maxItems: 8
                    type: array
                    x-kubernetes-list-type: set
                type: object
              pins:
                additionalProperties:
                  description: Digest identifies a tool's definition.
                  pattern: ^sha256:[0-9a-f]{64}$
                  type: string
                description: |-
                  Pins gives, by each tool's own name, the digest of the definition that was reviewed.
                  When set, even to `{}`, a tool that is new or has changed is withheld, and status shows it with its digest.
                maxProperties: 10000
                type: object
              prefix:
                description: 'Prefix goes before each tool''s and prompt''s name;
                  `""` for none. Default: `<name>_`.'
                maxLength: 32
                pattern: ^[A-Za-z0-9_-]*$
                type: string
              remote:
                description: Remote is an MCP server that runs elsewhere.
                properties:
                  url:
                    description: URL is the server's MCP endpoint. Credentials belong
                      in `headers`.
                    maxLength: 2048
                    type: string
                    x-kubernetes-validations:
                    - message: must be an http or https URL without a user, password
                        or fragment
                      rule: self.matches('^https?://[^/?#@ ]+([/?][^# ]*)?$') && isURL(self)
                required:
                - url
                type: object
              sessions:
                description: Sessions says who shares a session with an upstream that
                  keeps state.
                properties:
                  idleTimeout:
                    description: 'IdleTimeout ends a session that no call has used
                      for this long. Default: 30m.'
                    maxLength: 32
                    pattern: ^([0-9]{1,5}(h|m|s|ms)){1,4}$
                    type: string
                    x-kubernetes-validations:
                    - message: must be a positive duration, such as 90s, 10m or 24h
                      rule: duration(self) > duration('0s')
                  maxSessions:
                    description: |-
                      MaxSessions caps the open sessions. At the cap, the one idle for longest is ended.
                      Default: 1000, and 32 for a hosted stdio server, whose sessions are processes.
                    format: int32
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  mode:
                    description: |-
                      Mode is `PerCaller` (a session for each caller and owner, and one for each
                      anonymous call) or `Shared` (one for all). Default: `PerCaller`.
                    enum:
                    - PerCaller
                    - Shared
                    type: string
                type: object
              sql:
                description: SQL turns statements into tools.
                properties:
                  database:
                    description: |-
                      Database is a PostgreSQL database. Default: a SQLite file that belongs to
                      the server's name, and outlives the McpServer.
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
                  migrations:
                    description: |-
                      Migrations are SQL scripts. Each runs once, in order and in a transaction.
                      Add to the end of the list; a script that has run must not change.
                    items:
                      type: string
                    maxItems: 1000
                    type: array
                    x-kubernetes-list-type: atomic
                  tools:
                    description: Tools are the statements that callers may run.
                    items:
                      description: 'SQLTool is SQL, offered as a tool. Its result
                        is `{"rows": [...]}`.'
                      properties:
                        description:
                          description: Description tells the model what the tool does.
                          type: string
                        inputSchema:
                          description: 'InputSchema is the JSON Schema of the arguments.
                            Default: any object.'
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        name:
                          description: Name is the tool's own name, before the prefix.
                          maxLength: 128
                          pattern: ^[A-Za-z0-9_-]+$
                          type: string
                        readOnly:
                          description: ReadOnly has the database refuse any write
                            by the statement, and opens the tool to REST `GET`.
                          type: boolean
                        statement:
                          description: |-
                            Statement is one SQL statement, or several that run in one transaction and give the last one's rows.
                            It binds `:name` from the arguments (NULL if absent), and `@caller`, `@owner` and `@grant` from the gateway.
                          minLength: 1
                          type: string
                      required:
                      - name
                      - statement
                      type: object
                    maxItems: 1000
                    minItems: 1
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                required:
                - tools
                type: object
              timeout:
                description: 'Timeout is the one deadline for a call, on every hop.
                  Default: 60s.'
                maxLength: 32
                pattern: ^([0-9]{1,5}(h|m|s|ms)){1,4}$
                type: string
                x-kubernetes-validations:
                - message: must be a positive duration, such as 90s, 10m or 24h
                  rule: duration(self) > duration('0s')
              toolRules:
                description: ToolRules change single tools. The first rule that matches
                  a tool wins.
                items:
                  description: ToolRule changes the tools that it matches.
                  properties:
                    access:
                      description: |-
                        Access is `Grant` (the permission in the token's scopes and in one active grant),
                        `Token` (the scope alone), `Public` (anyone) or `Hidden` (nobody). Default: `Grant`.
                      enum:
                      - Grant
                      - Token
                      - Public
                      - Hidden
                      type: string
                    cost:
                      description: 'Cost is the credits that a call is charged, to
                        its caller and to its grant. Default: 0.'
                      format: int64
                      maximum: 1000000000
                      minimum: 0
                      type: integer
                    description:
                      description: Description replaces the tool's description.
                      type: string
                    idempotency:
                      description: 'Idempotency is `None`, or `Optional` or `Required`
                        for a tool that is listed with a `request_id` argument. Default:
                        `None`.'
                      enum:
                      - None
                      - Optional
                      - Required
                      type: string
                    match:
                      description: |-
                        Match is the tool's own name. A trailing `*` matches any rest. `resources/read` and
                        `prompts/get` match the server's resources and prompts, which a `*` can only hide.
                      maxLength: 256
                      minLength: 1
                      pattern: ^[^*]*\*?$
                      type: string
                    maxResultChars:
                      description: 'MaxResultChars cuts a result''s text, never its
                        structured content. Default: 0, no cut.'
                      format: int32
                      maximum: 2147483647
                      minimum: 0
                      type: integer
                    name:
                      description: Name replaces the tool's own name, before the prefix.
                      maxLength: 128
                      pattern: ^[A-Za-z0-9_-]+$
                      type: string
                    permission:
                      description: 'Permission is what the tool needs. Default: `<server>:<the
                        tool''s own name>`.'
                      maxLength: 512
                      pattern: ^[^*\x00-\x1f\x7f]+$
                      type: string
                      x-kubernetes-validations:
                      - message: 'permissions that start with grantway: belong to
                          the gateway'
                        rule: '!self.startsWith(''grantway:'')'
                    readOnly:
                      description: ReadOnly opens the tool to REST `GET`. It is the
                        tenant's word; the upstream's hint never counts.
                      type: boolean
                    timeout:
                      description: 'Timeout is the one deadline for a call, on every
                        hop. Default: 60s.'
                      maxLength: 32
                      pattern: ^([0-9]{1,5}(h|m|s|ms)){1,4}$
                      type: string
                      x-kubernetes-validations:
                      - message: must be a positive duration, such as 90s, 10m or
                          24h
                        rule: duration(self) > duration('0s')
                  required:
                  - match
                  type: object
                  x-kubernetes-validations:
                  - message: name needs a match without '*', or several tools would
                      share it
                    rule: '!has(self.name) || !self.match.endsWith(''*'')'
                  - message: a rule for resources or prompts takes only permission,
                      access and timeout
                    rule: '!(self.match in [''resources/read'', ''prompts/get''])
                      || !(has(self.name) || has(self.description) || has(self.readOnly)
                      || has(self.cost) || has(self.idempotency) || has(self.maxResultChars))'
                maxItems: 1000
                type: array
                x-kubernetes-list-type: atomic
            type: object
            x-kubernetes-validations:
            - message: 'set exactly one source: remote, hosted, openapi, sql or model'
              rule: '[has(self.remote), has(self.hosted), has(self.openapi), has(self.sql),
                has(self.model)].exists_one(set, set)'
            - message: headers, caBundle and sessions do not apply to a sql or model
                source
              rule: '!(has(self.sql) || has(self.model)) || !(has(self.headers) ||
                has(self.caBundle) || has(self.sessions))'
            - message: oauth applies only to a remote or openapi source
              rule: '!has(self.oauth) || has(self.remote) || has(self.openapi)'
            - message: ownerCredentials do not apply to a sql or model source
              rule: '!(has(self.sql) || has(self.model)) || !has(self.ownerCredentials)'
            - message: sessions do not apply to an openapi source
              rule: '!has(self.openapi) || !has(self.sessions)'
            - message: caBundle does not apply to a hosted source, and headers only
                with the HTTP transport
              rule: '!has(self.hosted) || !has(self.caBundle) && (!has(self.headers)
                || has(self.hosted.port))'
          status:
            description: McpServerStatus reports what the gateway found at the source.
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
              revision:
                description: Revision is the protocol revision that the upstream speaks.
                type: string
              tools:
                description: Tools counts the tools that are served.
                format: int32
                type: integer
              warnings:
                description: Warnings name what is accepted but probably not meant,
                  such as a permission that matches no tool.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              withheld:
                description: Withheld lists the first 50 tools that are not served,
                  each with its reason.
                items:
                  description: WithheldTool is a tool that the gateway does not serve.
                  properties:
                    definition:
                      description: Definition is the tool as it is now, cut at 4,000
                        characters.
                      type: string
                    digest:
                      description: Digest is what to put in `pins` to serve the tool
                        as it is now.
                      type: string
                    name:
                      description: Name is the tool's own name.
                      type: string
                    reason:
                      description: Reason says why it is withheld.
                      type: string
                  required:
                  - name
                  - reason
                  type: object
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name grantway is kept for the gateway's own permissions
          rule: self.metadata.name != 'grantway'
    served: true
    storage: true
    subresources:
      status: {}
