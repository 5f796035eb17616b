package remote

import (
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snug-k8s/snug/render/internal/repofs"
	"github.com/snug-k8s/snug/render/internal/spec"
)

func TestGit(t *testing.T) {
	root := isolate(t)
	dir := filepath.Join(root, "base")
	env := []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"}
	git := func(args ...string) string {
		cmd := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
		cmd.Dir, cmd.Env = dir, env
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("git %v: %v: %s", args, err, out)
		}
		return strings.TrimSpace(string(out))
	}
	commit := func(version string) string {
		must(t, os.WriteFile(filepath.Join(dir, "version"), []byte(version), 0o644))
		git("add", ".")
		git("commit", "-m", version)
		return git("rev-parse", "HEAD")
	}
	must(t, os.MkdirAll(filepath.Join(dir, "sub"), 0o755), os.Symlink("../version", filepath.Join(dir, "sub", "in")), os.Symlink("../../mine", filepath.Join(dir, "sub", "out")))
	git("init", "-b", "main")
	untagged := commit("zero")
	commit("one")
	git("tag", "-a", "v1.0.0", "-m", "release")
	commit("two")
	git("tag", "v1.1.0")
	git("branch", "stable")
	commit("three")

	program, err := exec.LookPath("git")
	must(t, err)
	s := serve(t, &cgi.Handler{Path: program, Args: []string{"http-backend"}, Env: env})
	at := func(version string) spec.Remote { return spec.Remote{URL: s.URL + "/base", Version: version} }
	f := New(Options{})
	for version, want := range map[string]string{
		"": "three", "HEAD": "three", "stable": "two", "refs/heads/stable": "two", "v1.0.0": "one", "1.x": "two", "<1.1": "one",
		untagged: "zero", untagged[:8]: "zero", "gone": "!no such branch", strings.Repeat("a", 40): "!no such branch",
	} {
		expect(t, f, at(version), want)
	}
	git("config", "uploadpack.allowReachableSHA1InWant", "true")
	expect(t, New(Options{CacheDir: t.TempDir()}), at(untagged), "zero")

	files := repofs.New(os.DirFS(root)).WithRemotes(f.Fetch).Track()
	mounted, err := files.Mount(t.Context(), at(""))
	must(t, err)
	if data, err := files.ReadFile(mounted + "/sub/in"); string(data) != "three" || len(files.Reads()) > 0 {
		t.Errorf("got %q, %v, and reads %v", data, err, files.Reads())
	}
	must(t, os.WriteFile(filepath.Join(root, "mine"), nil, 0o644))
	if _, err := files.ReadFile(mounted + "/sub/out"); err == nil {
		t.Error("a link led out of the mount")
	}

	commit("four")
	s.locked.Store(true)
	expect(t, New(Options{}), at("v1.0.0"), "one")
	expect(t, New(Options{}), at(untagged), "zero")
	expect(t, New(Options{Offline: true}), at(""), "three")
	expect(t, New(Options{}), at(""), "!SNUG_GIT_CREDENTIALS")
	t.Setenv("SNUG_GIT_CREDENTIALS", "http://me:"+password+"@"+s.host())
	expect(t, New(Options{}), at(""), "four")

	for _, local := range []string{dir, "file://" + dir, "file://localhost" + dir, "../base"} {
		expect(t, f, spec.Remote{URL: local}, "!not the address of a Git server")
	}
}
