SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := help

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
ARCH ?= $(shell go env GOARCH)
PKGS ?= ./...

# Nodes cache images by tag, so each build that is pushed gets a tag of its own.
LOCAL := agentdrain.local
REGISTRY ?= $(LOCAL)
TAG ?= $(if $(filter $(LOCAL),$(REGISTRY)),dev,$(VERSION))

# Go compiles every dependency again for each set of flags, so there are only two: this one, and -race.
STATIC := CGO_ENABLED=0 GOFLAGS='$(strip $(GOFLAGS) -trimpath)'
LDFLAGS := -s -w -X github.com/agentdrain/agentdrain/internal/version.Version=$(VERSION)
BUILD := $(STATIC) go build -buildvcs=false -ldflags '$(LDFLAGS)'
BUILD_LINUX := GOOS=linux GOARCH=$(ARCH) $(BUILD)
LINUX := bin/linux-$(ARCH)
WRITE_IMAGE := bin/hack/images write -arch $(ARCH)
LINT := $(STATIC) $(CURDIR)/hack/with golangci-lint -- golangci-lint
SCRIPTS = $(shell grep -rlE '^.!/usr/bin/env bash|^. shellcheck shell=' hack examples .ci sdk/*/check sdk/java/jdk test/bench test/conformance/agents/*/run test/conformance/agents/*/prepare)

.PHONY: help
help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  %-21s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

.PHONY: demo
demo: cluster-check images test-images build-installer ## Roll out and crash 40 runs on a throwaway cluster, beside a plain Deployment
	@$(BUILD) -o bin/test/ ./test/demo
	@hack/cluster with bin/test/demo

.PHONY: build
build: ## Build the programs into bin/
	$(BUILD) -o bin/ ./cmd/...

.PHONY: images
images: image-writer ## Write the operator's and the example agent's images to bin/images/
	@echo "Building the images (a few minutes the first time)"
	@$(BUILD_LINUX) -o $(LINUX)/ ./cmd/manager ./cmd/ledger ./cmd/sidecar ./examples/agent
	@$(WRITE_IMAGE) -name $(REGISTRY)/agentdrain:$(TAG) -entrypoint /manager -o bin/images/agentdrain.tar \
		$(LINUX)/manager $(LINUX)/ledger $(LINUX)/sidecar
	@$(WRITE_IMAGE) -name $(REGISTRY)/example-agent:$(TAG) -entrypoint /agent -o bin/images/example-agent.tar \
		$(LINUX)/agent

.PHONY: push
push: images ## Push the images to REGISTRY=host/path, with the logins in ~/.docker/config.json
	@bin/hack/images push bin/images/agentdrain.tar bin/images/example-agent.tar

ifneq ($(filter push,$(MAKECMDGOALS)),)
ifeq ($(REGISTRY),$(LOCAL))
$(error name your registry, as in: make push REGISTRY=registry.example.com/team)
endif
endif

.PHONY: build-installer
build-installer: dist/install.yaml dist/install-postgres.yaml dist/install-namespaces.yaml ## Write the installers to dist/, naming the image in REGISTRY
	@echo "dist/install*.yaml install $(REGISTRY)/agentdrain:$(TAG)"

.PHONY: chart
chart: ## Package the Helm chart into dist/, naming the image in REGISTRY (VERSION=v1.2.3)
	@rm -rf bin/chart && mkdir -p bin && cp -R charts/agentdrain bin/chart
	@sed 's|$(LOCAL)/|$(REGISTRY)/|' charts/agentdrain/values.yaml >bin/chart/values.yaml
	@hack/with helm -- helm package bin/chart -d dist --app-version $(TAG) $(if $(filter v%,$(VERSION)),--version $(VERSION:v%=%))

# Always written again, since REGISTRY or TAG may have changed.
.PHONY: FORCE
dist/%.yaml: FORCE
	@mkdir -p dist
	@hack/with kustomize -- kustomize build config/$(patsubst install,default,$(*:install-%=%)) | \
		sed 's|$(LOCAL)/agentdrain:dev|$(REGISTRY)/agentdrain:$(TAG)|g' >$@.new
	@mv $@.new $@

.PHONY: test
test: ## Run the unit and envtest suites with the race detector (PKGS=./internal/run)
	assets=$$(hack/envtest-assets); postgres=$$(hack/postgres-bin); prometheus=$$(hack/prometheus-bin); \
		KUBEBUILDER_ASSETS=$$assets POSTGRES_BIN=$$postgres PROMETHEUS_BIN=$$prometheus go test -race $(PKGS)
ifeq ($(PKGS),./...)
	postgres=$$(hack/postgres-bin); STORE=postgres POSTGRES_BIN=$$postgres go test -race -parallel 4 ./test/system
	$(STATIC) go test -C hack/images ./...
endif

.PHONY: fuzz
fuzz: ## Fuzz each parser, and the loopback protocol (FUZZTIME=20000x)
	@hack/fuzz

.PHONY: envtest-assets
envtest-assets: ## Print a value for KUBEBUILDER_ASSETS
	@hack/envtest-assets

PROCS ?= 8
.PHONY: e2e
e2e: cluster-check images test-images released-images bin/test/images/fastapi-signal.tar bin/test/images/langgraph-js.tar build-installer ## Run the specs on a real cluster (FOCUS=regexp, PROCS=8, KEEP=1)
	@$(BUILD) -o bin/test/ github.com/onsi/ginkgo/v2/ginkgo
	@$(BUILD) -o bin/ ./cmd/kubectl-agentdrain
	go test -race -tags e2e -c -o bin/test/e2e.test ./test/e2e
	POSTGRES_BIN=$$(hack/postgres-bin) hack/cluster with bin/test/ginkgo --procs $(PROCS) --timeout 25m --fail-on-empty --silence-skips \
		$(if $(FOCUS),--focus "$$FOCUS") $(GINKGO_FLAGS) bin/test/e2e.test

FAULTS ?= 1200
WORLDS ?= 4
SEED ?= 1
CHAOS = postgres=$$(hack/postgres-bin); POSTGRES_BIN=$$postgres go test -race ./test/chaos -v -count=1 -timeout=0 -parallel=64 -seed=$(SEED)
.PHONY: chaos chaos-short chaos-mutants
chaos: ## Check the promises under random faults, on both stores (FAULTS=1200, WORLDS=4, SEED=1)
	$(CHAOS) -run Promises -faults=$(FAULTS) -worlds=$(WORLDS)

chaos-short: ## The same with 120 faults, as CI runs it
	$(CHAOS) -run Promises -faults=120

chaos-mutants: ## Show that the chaos suite catches two broken ledgers
	$(CHAOS) -run Mutants -faults=30

SUITES ?= checkpoints operations trials scale soak
.PHONY: bench
bench: ## Measure agentdrain beside its peers, into bin/bench/ (SUITES='checkpoints trials', BENCH_FLAGS=)
	mkdir -p bin/bench
	failed=; for suite in $(SUITES); do BENCH_OUT=$(CURDIR)/bin/bench $(STATIC) test/bench/run $$suite $(BENCH_FLAGS) || failed+=" $$suite"; done; \
		[ -z "$$failed" ] || { echo "These suites failed:$$failed" >&2; exit 1; }

SDKS ?= go,python,typescript,java
comma := ,
CHECKED_SDKS = $(subst $(comma), ,$(SDKS))
CONFORM = go test -race -tags conformance -count=1 -parallel 3 -run "Conformance/./$${FOCUS:-}"
.PHONY: conformance conformance-released sdk-test sdk-lint sdk-packages
conformance: ## Hold each SDK to one set of scenarios (SDKS=python,go; FOCUS=regexp)
	$(CONFORM) ./test/conformance -sdks $(SDKS)
	$(if $(FOCUS),,$(MAKE) conformance-released)

conformance-released: ## Hold the released SDKs to their own scenarios, on today's sidecar and ledger (SDKS, FOCUS)
	hack/released scenarios >/dev/null
	$(CONFORM) ./bin/_released-scenarios -sdks $(SDKS)

sdk-test: ## Test each SDK, and its package outside the checkout (SDKS=python,go)
	$(BUILD) -o bin/ ./cmd/agentdrain-local
	for sdk in $(CHECKED_SDKS); do AGENTDRAIN_LOCAL=$(CURDIR)/bin/agentdrain-local sdk/$$sdk/check test; done

sdk-lint: ## Lint and type-check the SDKs that are not in Go
	for sdk in $(filter-out go,$(CHECKED_SDKS)); do sdk/$$sdk/check lint; done

sdk-packages: ## Write the wheel, the npm tarball and the jar to dist/
	for sdk in $(filter-out go,$(CHECKED_SDKS)); do sdk/$$sdk/check package; done

.PHONY: lint
lint: ## Lint the Go code and the scripts (PKGS=./internal/run)
	$(LINT) run $(PKGS)
ifeq ($(PKGS),./...)
	cd hack/images && $(LINT) run
	cd test/bench && $(LINT) run
	hack/with shellcheck -- shellcheck -x -P hack:hack/backends $(SCRIPTS)
	hack/with actionlint shellcheck -- actionlint
	hack/with helm -- helm lint --strict --quiet -n agentdrain-system charts/agentdrain
	hack/with python-sdk -- sh -c 'ruff check --no-cache . && ruff format --no-cache --check . && mypy --strict --cache-dir bin/mypy examples/fastapi-signal'
endif

.PHONY: fmt
fmt: ## Format the Go code (PKGS=./internal/run)
	$(LINT) fmt $(PKGS)

.PHONY: generate
generate: ## Regenerate the CRD, RBAC, chart, API reference and generated Go (PKGS=./api/...)
	$(STATIC) hack/with controller-gen buf protoc-gen-go protoc-gen-go-grpc -- go generate $(PKGS)
	hack/generate-chart

.PHONY: check-generated
check-generated: ## Fail if a generated file is out of date
	@hack/check-generated

# Before the builds, so that a machine which cannot run the cluster says so at once.
.PHONY: cluster-check
cluster-check:
	@hack/cluster check

.PHONY: test-images
test-images: image-writer
	@$(BUILD_LINUX) -o $(LINUX)/ ./test/cmd/... ./examples/research-agent
	@$(WRITE_IMAGE) -name $(LOCAL)/witness:dev -entrypoint /witness -o bin/test/images/witness.tar $(LINUX)/witness
	@$(WRITE_IMAGE) -name $(LOCAL)/plain-agent:dev -entrypoint /plain-agent -o bin/test/images/plain-agent.tar \
		$(LINUX)/plain-agent
	@$(WRITE_IMAGE) -name $(LOCAL)/quirky-agent:dev -entrypoint /quirky-agent -o bin/test/images/quirky-agent.tar \
		$(LINUX)/quirky-agent $(LINUX)/traffic $(LINUX)/tool-agent $(LINUX)/grace-webhook
	@$(WRITE_IMAGE) -name $(LOCAL)/research-agent:dev -entrypoint /research-agent -o bin/test/images/research-agent.tar \
		$(LINUX)/research-agent $(LINUX)/stand-in

.PHONY: released-images
released-images:
	@ARCH=$(ARCH) hack/released images >/dev/null

bin/test/images/fastapi-signal.tar: examples/fastapi-signal/app.py hack/runtime-root hack/with | image-writer
	@hack/with python -- hack/runtime-root python bin/test/python-root
	@$(WRITE_IMAGE) -name $(LOCAL)/fastapi-signal:dev -entrypoint /opt/env/bin/python -o $@ bin/test/python-root=/ $<

bin/test/images/langgraph-js.tar: $(wildcard examples/langgraph-js/*.ts sdk/typescript/src/*.ts sdk/typescript/src/*/*.ts) \
		sdk/typescript/package-lock.json hack/runtime-root hack/with | image-writer
	@sdk/typescript/check bundle examples/langgraph-js/agent.ts bin/test/langgraph-js.mjs
	@hack/with node -- hack/runtime-root node bin/test/node-root
	@$(WRITE_IMAGE) -name $(LOCAL)/langgraph-js:dev -entrypoint /opt/env/bin/node -o $@ bin/test/node-root=/ bin/test/langgraph-js.mjs

.PHONY: image-writer
image-writer:
	@$(STATIC) go build -C hack/images -buildvcs=false -o $(CURDIR)/bin/hack/images .
