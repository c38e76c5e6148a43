version: "2"

run:
  build-tags: [browser, conformance, e2e, limits]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - intrange
    - loggercheck
    - misspell
    - modernize
    - nilnesserr
    - nolintlint
    - nosprintfhostport
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    modernize:
      disable: [omitzero] # Kubernetes types keep their conventional tags.
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: dot-imports
        - name: early-return
        - name: error-return
        - name: error-strings
        - name: exported
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-naming
          arguments: [[], [], [{skip-package-name-collision-with-go-std: true}]]
    # Imports point one way: cmd -> controllers, gateway -> front ends -> run, delegation -> call -> auth, backend, model, store -> policy -> api.
    depguard:
      rules:
        api:
          files: ["**/api/v1alpha1/*.go", "!$test"]
          deny:
            - {pkg: github.com/grantway/grantway, desc: the API imports nothing else of the project}
        runtime:
          files: ["**/runtime/**/*.go", "!$test"]
          deny:
            - {pkg: github.com/grantway/grantway/controllers, desc: the gateway runs without the operator}
            - {pkg: github.com/grantway/grantway/cli, desc: commands call the gateway and not the reverse}
        gateway-parts:
          files: ["**/runtime/**/*.go", "!**/runtime/gateway/**.go", "!$test"]
          deny:
            - {pkg: github.com/grantway/grantway/runtime/gateway, desc: the gateway puts its parts together}
        below-front-ends:
          files: ["**/runtime/**/*.go", "!**/runtime/gateway/**.go", "!**/runtime/frontend/**.go", "!$test"]
          deny:
            - {pkg: github.com/grantway/grantway/runtime/frontend, desc: front ends call the rest}
        edge:
          files: ["**/runtime/frontend/*.go", "!$test"]
          deny:
            - {pkg: github.com/grantway/grantway/runtime/frontend/, desc: the edge knows an interface only as an Interface}
        front-ends:
          files: ["**/runtime/frontend/**.go", "**/runtime/run/**.go", "**/runtime/delegation/**.go", "!$test"]
          deny:
            - {pkg: github.com/grantway/grantway/runtime/backend/, desc: a tool runs only through the pipeline}
            - {pkg: github.com/grantway/grantway/runtime/upstream, desc: a tool runs only through the pipeline}
        below-services:
          files: ["**/runtime/**/*.go", "!**/runtime/{gateway,frontend,run,delegation}/**.go", "!$test"]
          deny:
            - {pkg: github.com/grantway/grantway/runtime/run, desc: the agent loop calls the pipeline}
            - {pkg: github.com/grantway/grantway/runtime/delegation, desc: owners' actions call the pipeline}
        below-pipeline:
          files: ["**/runtime/**/*.go", "!**/runtime/{gateway,frontend,run,delegation,call}/**.go", "!$test"]
          deny:
            - {pkg: github.com/grantway/grantway/runtime/call, desc: "the pipeline calls auth, policy, backends and the store"}
        policy:
          files: ["**/runtime/policy/**.go", "!$test"]
          deny:
            - {pkg: github.com/grantway/grantway/runtime/auth, desc: the compiler does no I/O}
            - {pkg: github.com/grantway/grantway/runtime/backend, desc: the compiler does no I/O}
            - {pkg: github.com/grantway/grantway/runtime/model, desc: the compiler does no I/O}
            - {pkg: github.com/grantway/grantway/runtime/store, desc: the compiler does no I/O}
        no-grpc:
          files: ["$all", "!$test"]
          deny:
            - {pkg: google.golang.org/grpc, desc: it would link gRPC into every gateway}
            - {pkg: go.opentelemetry.io/proto/otlp/collector, desc: it would link gRPC into every gateway}
            - {pkg: go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp, desc: it would link gRPC into every gateway}
        controllers:
          files: ["**/controllers/**.go", "!$test"]
          deny:
            - {pkg: github.com/grantway/grantway/runtime/backend, desc: the operator never dials an address that a tenant chose}
            - {pkg: github.com/grantway/grantway/runtime/auth, desc: the operator never dials an address that a tenant chose}
            - {pkg: github.com/grantway/grantway/runtime/model, desc: the operator never dials an address that a tenant chose}
            - {pkg: github.com/grantway/grantway/runtime/frontend, desc: the operator serves no calls}
            - {pkg: github.com/grantway/grantway/runtime/call, desc: the operator serves no calls}
            - {pkg: github.com/grantway/grantway/runtime/store, desc: the store belongs to the gateway}
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: _test\.go, linters: [gocognit, unparam]}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/grantway/grantway]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
