# `make help` lists the targets. Each fetches the tools that it needs into bin/.

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
BIN := $(CURDIR)/bin

.PHONY: help
help: ## List the targets
	@grep -hE '^[a-z0-9-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | expand -t 18

.PHONY: build
build: ## Build the CLI, the gateway and the operator into bin/
	go build -o $(BIN)/ ./cmd/...

.PHONY: test
test: ## Run the unit, property and API-server tests
	assets=$$(hack/envtest-assets.sh); KUBEBUILDER_ASSETS=$$assets go test ./...

.PHONY: generate
generate: $(BIN)/controller-gen ## Regenerate code, manifests and reference pages
	$(BIN)/controller-gen object crd paths=./api/... output:crd:dir=config/crd/bases

$(BIN)/controller-gen: hack/tools/go.mod
	go -C hack/tools build -o $@ sigs.k8s.io/controller-tools/cmd/controller-gen
