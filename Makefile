# `make help` lists the targets. Each fetches the tools that it needs into bin/.

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
BIN := $(CURDIR)/bin
DIST := $(CURDIR)/dist

# What `make dist` builds. VERSION is SemVer without a "v", and is the image's tag too.
VERSION ?= $(shell sed -n 's/^version: //p' charts/grantway/Chart.yaml)-dev
REPOSITORY ?= localhost/grantway
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
BUILD_FLAGS ?= -trimpath

FUZZ_TIME ?= 15s
FUZZ_FOLDERS ?= runtime
TAGS := browser,conformance,e2e,limits

IMAGE ?= $(REPOSITORY):dev
E2E_IMAGE ?= $(IMAGE)
E2E_UPSTREAM_IMAGE ?= localhost/grantway-e2e-upstream:dev

.PHONY: help
help: ## List the targets
	@grep -hE '^[a-z0-9-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | expand -t 18

.PHONY: build
build: ## Build the CLI, the gateway, the bridge and the operator into bin/
	go build -o $(BIN)/ ./cmd/...

# A recipe that starts with this has an API server and PostgreSQL for its tests.
with_servers = assets=$$(hack/envtest-assets.sh); postgres=$$(hack/postgres-bin.sh); KUBEBUILDER_ASSETS=$$assets POSTGRES_BIN=$$postgres

.PHONY: test
test: ## Run the unit, property and API-server tests
	$(with_servers) go test ./...

.PHONY: race
race: ## Run the same tests with the race detector; needs a C compiler
	$(with_servers) CGO_ENABLED=1 go test -race -timeout 40m ./...

.PHONY: fuzz
fuzz: ## Fuzz each parser under FUZZ_FOLDERS for FUZZ_TIME
	grep -rE --include='*fuzz_test.go' -o '^func Fuzz\w+' $(FUZZ_FOLDERS) | while IFS=': ' read -r file _ target; do \
		echo "$$target"; go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZ_TIME) $(FUZZ_FLAGS) "./$$(dirname "$$file")"; \
	done

.PHONY: limits
limits: ## Try each stated limit, and stalled clients, on a gateway with capped memory and CPU time; needs Linux
	go build -o $(BIN)/ ./cmd/grantway
	go test -tags limits -count=1 -v ./test/limits -args -gateway '$(BIN)/grantway'

.PHONY: browser
browser: ## Use the dashboard in headless Chromium, which must be on the PATH
	go test -tags browser -count=1 ./test/browser

.PHONY: faults
faults: ## Retry 10,000 keyed calls on each engine while gateways and the database are killed
	postgres=$$(hack/postgres-bin.sh); POSTGRES_BIN=$$postgres go test -count=1 -v -timeout 25m ./test/faults -args -calls 10000

.PHONY: conformance
conformance: test/peers/node_modules ## Run MCP's official suite, and check replies against the schemas in MCP_SCHEMAS
	$(if $(MCP_SCHEMAS),,$(warning MCP_SCHEMAS names no folder of official schemas, so replies are not checked against them))
	go build -o $(BIN)/conformance-fixture github.com/modelcontextprotocol/go-sdk/conformance/everything-server
	PATH=$(BIN):$$PATH go test -tags conformance -count=1 -v $(if $(MCP_SCHEMAS),,-skip Schema) ./test/conformance -args -schemas '$(abspath $(MCP_SCHEMAS))' \
		-suite '$(CURDIR)/test/peers/node_modules/.bin/conformance' -fixture '$(BIN)/conformance-fixture'

.PHONY: peers
peers: test/peers/node_modules ## Have the official clients call the official stdio servers through a gateway
	go build -o $(BIN)/ ./cmd/grantway
	PATH=$(BIN):$$PATH npm --prefix test/peers test

.PHONY: bench
bench: $(BIN)/vmcp ## Measure CPU time per call beside nginx and vmcp, and run every Go benchmark; needs Linux, two cores and nginx
	CGO_ENABLED=0 go build -o $(BIN)/ ./cmd/grantway ./hack/bench
	postgres=$$(hack/postgres-bin.sh); POSTGRES_BIN=$$postgres PATH=$$PATH:/usr/sbin taskset -c 1 $(BIN)/bench -gateway $(BIN)/grantway -vmcp $(BIN)/vmcp -core 0 $(BENCH_FLAGS)
	$(with_servers) go test -p 1 -run '^$$' -bench . -timeout 1h ./...

.PHONY: bench-scale
bench-scale: ## Measure large tenants, revocation, streams, the operator, a flood and a soak; needs Linux and two cores
	CGO_ENABLED=0 go build -o $(BIN)/ ./cmd/grantway ./cmd/grantway-gateway ./cmd/grantway-operator ./hack/scale
	assets=$$(hack/envtest-assets.sh); KUBEBUILDER_ASSETS=$$assets $(BIN)/scale -bin $(BIN) $(BENCH_FLAGS)

.PHONY: vet
vet: ## Run go vet, on tests of every kind too
	go vet -tags $(TAGS) ./...

.PHONY: lint
lint: $(BIN)/golangci-lint $(BIN)/shellcheck $(BIN)/helm test/peers/node_modules ## Lint Go in every module, TypeScript, shell scripts and the chart
	for module in go.mod hack/*/go.mod; do (cd $$(dirname $$module) && $(BIN)/golangci-lint run ./...); done
	PATH=$(BIN):$$PATH npm --prefix test/peers run lint
	$(BIN)/shellcheck .ci/run $$(find hack -name '*.sh')
	$(BIN)/helm lint --strict charts/grantway --set image.repository=grantway
	$(BIN)/helm lint --strict charts/grantway --set image.repository=grantway,tracing.endpoint=http://collector:4318 \
		--set monitoring.serviceMonitor.enabled=true,monitoring.alerts.enabled=true,monitoring.dashboard.enabled=true \
		--set-json 'networkPolicy.scrapers=[{"podSelector":{}}]'

.PHONY: vulncheck
vulncheck: ## Look for known vulnerabilities in the code that Grantway calls
	go -C hack/tools tool govulncheck -C $(CURDIR) $(VULNCHECK_FLAGS) ./...

.PHONY: generate
generate: $(BIN)/controller-gen $(BIN)/crd-ref-docs ## Regenerate code, manifests and reference pages
	hack/generate.sh

.PHONY: verify-generated
verify-generated: $(BIN)/controller-gen $(BIN)/crd-ref-docs ## Fail if anything generated is stale
	hack/generate.sh --verify

release = OUT='$(DIST)/$(VERSION)' VERSION='$(VERSION)' REPOSITORY='$(REPOSITORY)'

.PHONY: dist
dist: $(BIN)/helm $(BIN)/image $(BIN)/kustomize ## Write the CLI and the image for PLATFORMS, the chart and install.yaml to dist/VERSION
	$(release) PLATFORMS='$(PLATFORMS)' BUILD_FLAGS='$(BUILD_FLAGS)' hack/dist.sh

.PHONY: check-dist
check-dist: $(BIN)/helm ## Run the demo from that release's archive, and from `go install` of the last commit
	$(release) hack/check-dist.sh

# $(call archive,NAME,TAG,PACKAGES) writes dist/NAME.tar, an image whose entrypoint is /NAME.
define archive
	rm -rf $(DIST)/$(1)
	CGO_ENABLED=0 GOOS=linux go build -ldflags='-s -w' -o $(DIST)/$(1)/ $(3)
	$(BIN)/image -tag $(2) -arch $$(go env GOARCH) -programs $(DIST)/$(1) -entrypoint /$(1) -o $(DIST)/$(1).tar
endef

.PHONY: image-archive
image-archive: $(BIN)/image ## Write IMAGE to dist/grantway.tar, without a container engine
	$(call archive,grantway,$(IMAGE),./cmd/...)

.PHONY: e2e-images
e2e-images: image-archive ## Write the two images that the e2e cluster needs to dist/*.tar
	$(call archive,upstream,$(E2E_UPSTREAM_IMAGE),./test/e2e/upstream)

# E2E_EXEC is a command that the tests run under, for a cluster in another network namespace.
.PHONY: e2e
e2e: $(BIN)/helm $(BIN)/kubectl $(DIST)/install.yaml ## Test end to end on E2E_KUBECONFIG's cluster, whose Ingress answers at E2E_INGRESS
	$(if $(and $(E2E_KUBECONFIG),$(E2E_INGRESS),$(E2E_HOST_ADDRESS)),,$(error set E2E_KUBECONFIG to a disposable cluster's kubeconfig, E2E_INGRESS to its Ingress's host:port, and E2E_HOST_ADDRESS to this machine's address as its pods reach it))
	go build -o $(BIN)/ ./cmd/grantway
	POSTGRES_BIN=$$(hack/postgres-bin.sh) go test -tags e2e -count=1 -v -timeout 25m -exec '$(E2E_EXEC)' ./test/e2e -args \
		-cluster '$(abspath $(E2E_KUBECONFIG))' -ingress '$(E2E_INGRESS)' -ingress-class '$(E2E_INGRESS_CLASS)' \
		-host-address '$(E2E_HOST_ADDRESS)' -image '$(E2E_IMAGE)' -upstream-image '$(E2E_UPSTREAM_IMAGE)' -bin '$(BIN)'

# The kustomize install as it stands, whose image is grantway:dev.
$(DIST)/install.yaml: $(BIN)/kustomize $(shell find config/crd config/default config/manager config/rbac -name '*.yaml')
	mkdir -p $(@D)
	$(BIN)/kustomize build config/default -o $@

$(BIN)/controller-gen: hack/tools/go.mod
	go -C hack/tools build -o $@ sigs.k8s.io/controller-tools/cmd/controller-gen

$(BIN)/crd-ref-docs: hack/tools/go.mod
	go -C hack/tools build -o $@ github.com/elastic/crd-ref-docs

$(BIN)/image: hack/tools/go.mod hack/tools/image/main.go
	GOOS= GOARCH= go -C hack/tools build -o $@ ./image

$(BIN)/vmcp:
	GOBIN=$(BIN) CGO_ENABLED=0 go install github.com/stacklok/toolhive/cmd/vmcp@v0.47.0

test/peers/node_modules: test/peers/package.json test/peers/package-lock.json | $(BIN)/node $(BIN)/npm
	PATH=$(BIN):$$PATH npm --prefix test/peers ci
	touch $@

$(BIN)/golangci-lint $(BIN)/helm $(BIN)/kubectl $(BIN)/kustomize $(BIN)/node $(BIN)/npm $(BIN)/shellcheck: hack/install-tool.sh
	hack/install-tool.sh $(@F)
