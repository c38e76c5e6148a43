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
    # Imports point one way: cmd -> controllers, front ends -> call -> policy, backend, store -> api.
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
        pipeline:
          files: ["**/runtime/call/**.go", "!$test"]
          deny:
            - {pkg: github.com/grantway/grantway/runtime/frontend, desc: front ends call the pipeline}
        below-pipeline:
          files: ["**/runtime/policy/**.go", "**/runtime/backend/**.go", "**/runtime/store/**.go", "!$test"]
          deny:
            - {pkg: github.com/grantway/grantway/runtime/call, desc: "the pipeline calls policy, backends and the store"}
            - {pkg: github.com/grantway/grantway/runtime/frontend, desc: front ends call the pipeline}
        controllers:
          files: ["**/controllers/**.go", "!$test"]
          deny:
            - {pkg: github.com/grantway/grantway/runtime/backend, desc: the operator never dials an address that a tenant chose}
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
