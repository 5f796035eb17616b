# snug is one static binary, and its test servers share the same build cache.
export CGO_ENABLED := 0

# Builds tools at the versions pinned in tools/, once, and prints their paths.
TOOL := go run ./internal/testbed/build

# What `make image` builds. The flags keep paths and the checkout's state out of the binary.
IMAGE := localhost/snug:dev
ARCH := amd64 arm64
IMAGE_FLAGS := -trimpath -buildvcs=false -ldflags='-s -w'

.PHONY: build image demo test test-gitea e2e e2e-kubelet lint

build:
	go build -o bin/snug ./cmd/snug

image:
	for arch in $(ARCH); do GOOS=linux GOARCH=$$arch go build $(IMAGE_FLAGS) -o dist/snug-$$arch ./cmd/snug || exit; done
	go run ./tools/image -name $(IMAGE) -o dist/snug-image.tar $(ARCH:%=dist/snug-%)

demo: build
	@bin/snug demo

# The servers are built first, so that a cold cache does not count against a test's time limit.
# Go's test cache cannot see the sources of a binary that a test runs, hence -count=1.
test:
	$(TOOL) prometheus
	go test -count=1 ./...

# Installs Gitea with micromamba, unless it is on the PATH or SNUG_TEST_GITEA names it.
test-gitea:
	$(TOOL) prometheus
	go test -tags gitea -count=1 -timeout 20m -run Gitea ./test/lifecycle

e2e:
	$(TOOL) prometheus etcd kube-apiserver kube-controller-manager
	go test -tags e2e -count=1 -timeout 20m ./test/e2e/...

# CLUSTER is the kubeconfig of a disposable cluster with one real node: see docs/install.md.
e2e-kubelet:
	$(TOOL) prometheus
	go test -tags e2e,kubelet -count=1 -timeout 30m -run RealKubelet ./test/e2e -real-cluster="$(abspath $(CLUSTER))"

lint:
	@files=$$("$$(go env GOROOT)/bin/gofmt" -l .) && test -z "$$files" || { echo "Run gofmt -w on:" $$files; exit 1; }
	go vet -tags e2e,kubelet,corpus,gitea ./...
	linter=$$($(TOOL) golangci-lint) && "$$linter" run ./...
	linter=$$($(TOOL) actionlint) && sh tools/actionlint/check.sh "$$linter"
