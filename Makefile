# docs/testing.md describes these targets.

export CGO_ENABLED := 0

VERSION ?= $(shell git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null || echo v0.0.0-dev)
# Where the archives will be found. Only the krew manifests use it.
DOWNLOAD_URL ?= https://github.com/kubectl-owner/kubectl-owner/releases/download/$(VERSION)
TARGETS ?= linux_amd64,linux_arm64,darwin_amd64,darwin_arm64,windows_amd64
HOST = $(shell go env GOHOSTOS)_$(shell go env GOHOSTARCH)
DIST ?= dist
LDFLAGS := -s -w -X github.com/kubectl-owner/kubectl-owner/internal/cli.version=$(VERSION)
GETTOOL := go run ./internal/dev/testcluster/tools/gettool

# Each test package starts a control plane, so only two run at once. Results are never cached: Go
# cannot see that a test depends on the plugins that it builds.
GOTEST := go test -count=1 -p 2 -timeout 60m
TEST = ./...
# Not ?=, since make has a LINT of its own.
LINT = ./...

.PHONY: build install tools test test-race test-backends test-controllers test-release conformance conformance-versions fuzz lint bench demo docs dist krew-install clean

build:
	go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/...

install:
	go install -ldflags '$(LDFLAGS)' ./cmd/...

# Tests get what they need themselves. Doing it first shows the progress, and keeps it off their clock.
tools:
	@$(GETTOOL) etcd kube-apiserver kube-controller-manager kubectl helm3 helm4 clusterctl >/dev/null

test: tools
	$(GOTEST) $(TEST)

# The packages whose code runs concurrently, but for peerpod-gc, which would compile every cloud's SDK again.
# GOFLAGS also reaches the plugin that the second line's tests build and run.
test-race: tools
	CGO_ENABLED=1 GOFLAGS=-race $(GOTEST) ./internal/change/... ./internal/source/live ./internal/engine ./internal/cli/owner/sickcluster
	CGO_ENABLED=1 GOFLAGS=-race $(GOTEST) -run 'Fleet|Timeout|CtrlC' ./internal/cli/owner

test-backends test-controllers test-release: test-%:
	.ci/test-tagged $* $(GOTEST)

conformance: tools
	CONFORMANCE=1 $(GOTEST) -tags controllers -v -run Conformance $(TEST)

# The oldest that is supported, one between, and the newest, which is built from tools/kubernetes.
KUBERNETES_VERSIONS ?= 1.29.4 1.34.3 1.37.2
conformance-versions:
	for version in $(KUBERNETES_VERSIONS); do \
		KUBERNETES_VERSION=$$version $(MAKE) conformance TEST='./internal/graph ./internal/controllers/kubernetes/...' || exit; \
	done

FUZZ_INPUTS ?= 10000
FUZZ_SEED ?= 1
fuzz:
	FUZZ_INPUTS=$(FUZZ_INPUTS) FUZZ_SEED=$(FUZZ_SEED) $(GOTEST) -run '^Fuzz' \
		$$(grep -rl --include='*_test.go' '^func Fuzz' ./internal | sed 's|/[^/]*$$||' | sort -u)

# The linter's cache names files by their full paths, so checkouts cannot share one: it would look for
# a nolint comment in another checkout's copy, which may be gone.
lint:
	linter=$$($(GETTOOL) golangci-lint) && GOLANGCI_LINT_CACHE='$(CURDIR)/bin/.lint-cache' "$$linter" run $(LINT)

bench:
	go run ./internal/dev/bench $(ARGS)

# Under go run, Ctrl-C would count as a failure.
demo: build
	go build -o bin/.demo ./internal/dev/testcluster/demo
	@exec bin/.demo $(if $(filter 1,$(COLLECTOR)),-collector)

docs:
	go test ./internal/controllers/declared -run Generated -update
	go test ./internal/dev/docs -update

# goreleaser has no flag for its targets or its folder. It only builds: the release workflow publishes.
dist:
	releaser=$$($(GETTOOL) goreleaser) && \
	sed -e 's|&targets .*|\&targets [$(TARGETS)]|' -e 's|^dist: .*|dist: $(DIST)|' .goreleaser.yaml | \
	VERSION=$(VERSION) "$$releaser" release --snapshot --clean --timeout 2h --config -
	go run ./internal/dev/krewmanifests -dist $(DIST) -version $(VERSION) -url $(DOWNLOAD_URL)

krew-install:
	$(MAKE) dist TARGETS=$(HOST)
	krew=$$($(GETTOOL) krew) && for manifest in $(DIST)/krew/*.yaml; do \
		plugin=$$(basename "$$manifest" .yaml); \
		if "$$krew" list | grep -Eq "(^|/)$$plugin( |$$)"; then "$$krew" uninstall "$$plugin" || exit; fi; \
		"$$krew" install --manifest "$$manifest" --archive $(DIST)/$${plugin}_$(VERSION)_$(HOST).tar.gz || exit; \
	done

clean:
	rm -rf bin dist
