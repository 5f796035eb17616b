# snug is one static binary, and its test servers share the same build cache.
export CGO_ENABLED := 0

# Builds tools at the versions pinned in tools/, once, and prints their paths.
TOOL := go run ./internal/test/testbed/build

# Go's test cache cannot see the sources of a binary that a test runs, and lint runs all of vet.
GOTEST := go test -count=1 -vet=off

# What `snug version` says. Outside a Git checkout, give VERSION.
VERSION := $(shell test -e .git && git describe --tags --match 'v[0-9]*.*' --always --dirty || echo devel)
COMMIT := $(shell test -e .git && git rev-parse HEAD)
STAMP := -X main.linkedVersion=$(VERSION) -X main.linkedCommit=$(COMMIT)

# What `make image` and `make dist` build. The flags keep this machine's paths out of the binary.
IMAGE := localhost/snug:dev
ARCH := amd64 arm64
PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
DIST := dist
RELEASE_FLAGS := -trimpath -buildvcs=false -ldflags='-s -w $(STAMP)'

.PHONY: build image dist demo test test-install test-gitea test-stores e2e e2e-kubelet conformance lint lint-api record-release test-browser picture

build:
	go build -ldflags='$(STAMP)' -o bin/snug ./cmd/snug

image:
	for arch in $(ARCH); do GOOS=linux GOARCH=$$arch go build $(RELEASE_FLAGS) -o dist/snug-$$arch ./cmd/snug || exit; done
	go run ./tools/image -name $(IMAGE) -o dist/snug-image.tar $(ARCH:%=dist/snug-%)

dist:
	for platform in $(subst /,-,$(PLATFORMS)); do \
		GOOS=$${platform%-*} GOARCH=$${platform#*-} go build $(RELEASE_FLAGS) -o $(DIST)/build/$$platform ./cmd/snug || exit; \
	done
	go run ./tools/dist -version $(VERSION) -o $(DIST) $(addprefix $(DIST)/build/,$(subst /,-,$(PLATFORMS)))

demo: build
	@bin/snug demo

# The servers are built first, so that a cold cache does not count against a test's time limit.
test:
	$(TOOL) prometheus apidiff
	$(GOTEST) ./...

# Runs the demo from go install of the last commit, and from this platform's archive.
test-install:
	$(GOTEST) -tags install -timeout 40m ./test/install

# Installs Gitea with micromamba, unless it is on the PATH or SNUG_TEST_GITEA names it.
test-gitea:
	$(TOOL) prometheus
	$(GOTEST) -tags gitea -timeout 20m -run Gitea ./test/lifecycle ./internal/command/doctor

# Thanos and VictoriaMetrics: their own cases, and then the usage suite with each in Prometheus' place.
test-stores:
	$(TOOL) prometheus thanos victoria-metrics
	$(GOTEST) -tags stores -timeout 20m -run '^TestStore' ./test/backends
	SNUG_TEST_STORE=thanos $(GOTEST) -timeout 20m ./test/usage
	SNUG_TEST_STORE=victoria-metrics $(GOTEST) -timeout 20m ./test/usage

# Needs chromium on the PATH, or SNUG_TEST_CHROMIUM.
test-browser:
	$(GOTEST) -tags browser -v ./test/browser

picture:
	$(GOTEST) -tags browser ./test/browser -run TestPicture -screenshots $(CURDIR)/docs

# These tests mostly wait, so more run at once than there are cores.
e2e:
	$(TOOL) prometheus etcd kube-apiserver kube-controller-manager kube-state-metrics
	$(GOTEST) -tags e2e -parallel 6 -timeout 40m ./test/e2e/...

# CLUSTER is the kubeconfig of a disposable cluster with one real node, and CADVISOR the URL of that
# node's /metrics/cadvisor. CASE chooses among the cases: see docs/testing.md.
e2e-kubelet:
	$(TOOL) prometheus kube-state-metrics
	$(GOTEST) -tags e2e,kubelet -timeout 40m -v -run '^TestRealKubelet/($(CASE))' ./test/e2e \
		-real-cluster="$(abspath $(CLUSTER))" -cadvisor="$(CADVISOR)"

# The fixtures, and then the actuator beside each controller. CASE runs some fixtures alone, as in CASE=ArgoCD/app-of-apps.
conformance:
	$(TOOL) prometheus etcd kube-apiserver kube-controller-manager argocd helm kustomize kustomize-controller flux-archive flux-values
	$(GOTEST) -tags conformance -parallel 6 -timeout 40m -run '$(value CASE)' ./test/conformance
	$(if $(value CASE),,$(GOTEST) -tags e2e,conformance -parallel 3 -timeout 20m -run '^TestConvergence$$' ./test/e2e)

# golangci-lint caches findings by a file's content but with its path, so one checkout's cache misleads another's.
lint: export GOLANGCI_LINT_CACHE ?= $(shell go env GOCACHE)-lint$(CURDIR)
lint: lint-api
	@files=$$("$$(go env GOROOT)/bin/gofmt" -l .) && test -z "$$files" || { echo "Run gofmt -w on:" $$files; exit 1; }
	go vet -tags e2e,kubelet,corpus,gitea,install,browser,conformance,stores ./...
	linter=$$($(TOOL) golangci-lint) && "$$linter" run ./...
	linter=$$($(TOOL) actionlint) && sh tools/actionlint/check.sh "$$linter"

lint-api:
	apidiff=$$($(TOOL) apidiff) && go run ./tools/api -apidiff "$$apidiff"

# Makes today's promises the released ones, if those still hold: see docs/releases.md.
record-release:
	apidiff=$$($(TOOL) apidiff) && go run ./tools/api -apidiff "$$apidiff" -release
	$(GOTEST) -run '^TestReleased' ./cmd/snug ./gitops/actuate/internal/record ./test/compat ./test/docs -release
