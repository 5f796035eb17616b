//go:build install

package install

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

const (
	module   = "github.com/snug-k8s/snug"
	checkout = "../.."
)

// output runs a program in dir, with some further variables.
func output(t *testing.T, dir string, environ []string, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), environ...), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// try runs the demo away from the checkout and with no other program, and returns the binary's version.
func try(t *testing.T, binary string) (version struct{ Version, Commit string }) {
	t.Helper()
	dir, bare := t.TempDir(), []string{"PATH=", "HOME=" + t.TempDir()}
	if demo := output(t, dir, bare, binary, "demo"); !strings.Contains(demo, "Pull request from snug/") || strings.Contains(demo, "does not render") {
		t.Errorf("the demo printed:\n%s", demo)
	}
	if err := json.Unmarshal([]byte(output(t, dir, bare, binary, "version", "-o", "json")), &version); err != nil {
		t.Fatal(err)
	}
	return version
}

// TestGoInstall installs the last commit, which goes through a module zip as a published one would.
func TestGoInstall(t *testing.T) {
	dir := t.TempDir()
	root, commit := output(t, checkout, nil, "git", "rev-parse", "--show-toplevel"), output(t, checkout, nil, "git", "rev-parse", "HEAD")
	config := filepath.Join(dir, "gitconfig")
	output(t, dir, nil, "git", "config", "--file", config, "url.file://"+root+".insteadOf", "https://"+module)
	environ := []string{"GIT_CONFIG_GLOBAL=" + config, "GIT_ALLOW_PROTOCOL=file", "GOPRIVATE=" + module, "GOBIN=" + dir}
	output(t, dir, environ, "go", "install", module+"/cmd/snug@"+commit)

	tags := strings.Fields(output(t, checkout, nil, "git", "tag", "--points-at", commit))
	got := try(t, filepath.Join(dir, "snug")).Version
	if !strings.HasSuffix(got, "-"+commit[:12]) && !slices.Contains(tags, got) {
		t.Errorf("version %q names neither %s nor one of its tags", got, commit)
	}
}

func TestMakeDist(t *testing.T) {
	name := fmt.Sprintf("snug_1.2.3_%s_%s.tar.gz", runtime.GOOS, runtime.GOARCH)
	dist := func() (dir, sums string) {
		dir = t.TempDir()
		output(t, checkout, nil, "make", "dist", "DIST="+dir, "VERSION=v1.2.3", "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH)
		listed, err := os.ReadFile(filepath.Join(dir, "checksums.txt"))
		if err != nil {
			t.Fatal(err)
		}
		return dir, string(listed)
	}
	dir, sums := dist()
	if archive, err := os.ReadFile(filepath.Join(dir, name)); err != nil || sums != fmt.Sprintf("%x  %s\n", sha256.Sum256(archive), name) {
		t.Fatalf("checksums.txt has %q: %v", sums, err)
	}
	output(t, dir, nil, "tar", "-xzf", name)
	if got := try(t, filepath.Join(dir, "snug")); got.Version != "v1.2.3" || got.Commit != output(t, checkout, nil, "git", "rev-parse", "HEAD") {
		t.Errorf("the binary says %+v", got)
	}
	if _, again := dist(); again != sums {
		t.Errorf("two builds differ:\n%s%s", sums, again)
	}
}
