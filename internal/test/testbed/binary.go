// Package testbed builds and starts the real servers that tests run against.
// Each listens on loopback only, and one that cannot start fails the test.
package testbed

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/lockedfile"
)

// A tool is a program pinned by the module in tools/<module>. A pkg that starts with a dot is that module's own source.
type tool struct {
	module, pkg, tags string
	unoptimized       bool // for a program that takes minutes to compile and has little to do
}

var tools = map[string]tool{
	"prometheus":              {"prometheus", "github.com/prometheus/prometheus/cmd/prometheus", "remove_all_sd", false},
	"thanos":                  {"thanos", "github.com/thanos-io/thanos/cmd/thanos", "slicelabels", false},
	"victoria-metrics":        {"victoria-metrics", "github.com/VictoriaMetrics/VictoriaMetrics/app/victoria-metrics", "", false},
	"etcd":                    {"etcd", "go.etcd.io/etcd/server/v3", "", false},
	"kube-apiserver":          {"kubernetes", "k8s.io/kubernetes/cmd/kube-apiserver", "", false},
	"kube-controller-manager": {"kubernetes", "k8s.io/kubernetes/cmd/kube-controller-manager", "", false},
	"kube-state-metrics":      {"kube-state-metrics", "k8s.io/kube-state-metrics/v2", "", false},
	"argocd":                  {"argocd", ".", "", true},
	"helm":                    {"argocd", "helm.sh/helm/v3/cmd/helm", "", true},
	"kustomize":               {"argocd", "sigs.k8s.io/kustomize/kustomize/v5", "", true},
	"kustomize-controller":    {"flux", "github.com/fluxcd/kustomize-controller", "", true},
	"flux-archive":            {"flux", "./archive", "", true},
	"flux-values":             {"flux", "./values", "", true},
	"apidiff":                 {"apidiff", "golang.org/x/exp/cmd/apidiff", "", false},
	"actionlint":              {"actionlint", "github.com/rhysd/actionlint/cmd/actionlint", "", false},
	"golangci-lint":           {"lint", "github.com/golangci/golangci-lint/v2/cmd/golangci-lint", "", false},
}

// Binary returns the path of a pinned tool, building it into the user's cache
// directory on first use. A variable such as SNUG_TEST_KUBE_APISERVER names
// another binary instead.
func Binary(name string) (string, error) {
	t, ok := tools[name]
	if !ok {
		return "", fmt.Errorf("unknown tool %q: use one of %v", name, slices.Sorted(maps.Keys(tools)))
	}
	variable := "SNUG_TEST_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
	if other := os.Getenv(variable); other != "" {
		path, err := exec.LookPath(other)
		if err != nil {
			return "", fmt.Errorf("%s: %w", variable, err)
		}
		return path, nil
	}
	path, err := t.cached(name)
	if err != nil {
		return "", fmt.Errorf("building %s (or set %s to a binary): %w", name, variable, err)
	}
	return path, nil
}

func (t tool) cached(name string) (string, error) {
	source, err := moduleDir(t.module)
	if err != nil {
		return "", err
	}
	version, err := t.version(source)
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(cache, "snug", "tools", fmt.Sprintf("%s-%x", t.module, version[:6]), name)
	unlock, err := lockBuild(path)
	if err != nil {
		return "", err
	}
	defer unlock()
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	fmt.Fprintf(os.Stderr, "Building %s into %s. This takes minutes, once.\n", name, filepath.Dir(path))
	build := exec.Command("go", slices.Concat([]string{"build", "-tags=" + t.tags, "-o", path + ".new"}, t.flags(), []string{t.pkg})...)
	build.Dir, build.Env = source, append(os.Environ(), "CGO_ENABLED=0", "GOWORK=off")
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	return path, os.Rename(path+".new", path)
}

func (t tool) flags() []string {
	if !t.unoptimized {
		return nil
	}
	// The standard library stays as it is: it is compiled already, and does much of the work.
	return []string{"-buildvcs=false", "-gcflags=all=-N -l -dwarf=false", "-gcflags=std=", "-ldflags=-s"}
}

// version is a digest of all that decides what a build gives: the pins, the flags, the platform and the module's own source.
func (t tool) version(source string) ([]byte, error) {
	files := []string{filepath.Join(source, "go.mod")}
	if strings.HasPrefix(t.pkg, ".") {
		own, err := filepath.Glob(filepath.Join(source, t.pkg, "*.go"))
		if err != nil {
			return nil, err
		}
		files = append(files, own...)
	}
	digest := sha256.New()
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		digest.Write(text)
	}
	digest.Write([]byte(t.tags + runtime.GOOS + runtime.GOARCH + strings.Join(t.flags(), " ")))
	return digest.Sum(nil), nil
}

// PinnedSource returns the directory of a module that tools/<module> requires, in Go's module cache.
func PinnedSource(module, required string) (string, error) {
	dir, err := moduleDir(module)
	if err != nil {
		return "", err
	}
	download := exec.Command("go", "mod", "download", "-json", required)
	download.Dir, download.Env = dir, append(os.Environ(), "GOWORK=off")
	out, err := download.Output()
	if err != nil {
		return "", fmt.Errorf("downloading %s: %w\n%s", required, err, out)
	}
	var answer struct{ Dir string }
	err = json.Unmarshal(out, &answer)
	return answer.Dir, err
}

// moduleDir finds tools/<module> above the working directory or, for a test
// that has left the checkout, above this file.
func moduleDir(module string) (string, error) {
	wd, err := os.Getwd()
	if err != nil {
		return "", err
	}
	_, file, _, _ := runtime.Caller(0)
	for _, dir := range []string{wd, file} {
		for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			source := filepath.Join(dir, "tools", module)
			if _, err := os.Stat(filepath.Join(source, "go.mod")); err == nil {
				return source, nil
			}
		}
	}
	return "", errors.New("tools/" + module + "/go.mod not found: run from a checkout of snug")
}

// Snug builds this checkout's snug and returns its path. The path is fixed, so
// that all packages share one link: go build leaves a current binary alone.
func Snug() (string, error) {
	tools, err := moduleDir("prometheus")
	if err != nil {
		return "", err
	}
	root := filepath.Dir(filepath.Dir(tools))
	path := filepath.Join(root, "bin", "test", "snug")
	unlock, err := lockBuild(path)
	if err != nil {
		return "", err
	}
	defer unlock()
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s", "-o", path, "./cmd/snug")
	build.Dir = root
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building snug: %w\n%s", err, out)
	}
	return path, nil
}

// lockBuild lets one of the packages that are tested in parallel build a program, while the others wait.
func lockBuild(path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	return lockedfile.MutexAt(path + ".lock").Lock()
}
