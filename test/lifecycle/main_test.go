// Package lifecycle_test drives the built binary against a real Prometheus and
// a real Git remote over HTTP. The forge is a stateful fake of GitHub's or GitLab's API
// or, with the build tag gitea, a real Gitea.
package lifecycle_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/synth"
	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/internal/test/testbed"
	"github.com/snug-k8s/snug/size"
)

var (
	end        = time.Date(2026, 3, 15, 12, 0, 0, 0, time.UTC)
	binary     string
	prometheus *testbed.Prometheus
)

func TestMain(m *testing.M) {
	if err := runTests(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runTests(m *testing.M) error {
	var err error
	if binary, err = testbed.Snug(); err != nil {
		return err
	}
	if prometheus, err = testbed.RunPrometheus(history()...); err != nil {
		return err
	}
	defer prometheus.Stop()
	m.Run()
	return nil
}

func usage() []string {
	return []string{"--prometheus", prometheus.URL, "--at", end.Format(time.RFC3339)}
}

// history has one oversized workload and one that was killed. Staging has no usage.
func history() []synth.Series {
	workload := func(namespace, name, resources string, c synth.Container) synth.Workload {
		var err error
		c.Name = "app"
		if c.Resources, err = size.Parse(resources); err != nil {
			panic(err)
		}
		id := size.WorkloadID{Namespace: namespace, Kind: "Deployment", Name: name}
		return synth.Workload{ID: id, Replicas: 2, Containers: []synth.Container{c}}
	}
	return synth.History(end,
		workload("prod", "api", "requests.cpu=2 requests.memory=2Gi",
			synth.Container{CPU: synth.Daily(0.05, 0.2), Memory: synth.Flat(300 * synth.Mi)}),
		workload("web", "web", "requests.cpu=100m requests.memory=200Mi limits.memory=256Mi",
			synth.Container{CPU: synth.Flat(0.08), Memory: synth.Daily(180*synth.Mi, 250*synth.Mi), OOMKills: []time.Time{end.Add(-5 * time.Hour)}}),
	)
}

type program struct {
	t     *testing.T
	token string
	env   []string
}

// command has no PATH, so it can run no git, helm or kustomize.
func (p program) command(args ...string) *exec.Cmd {
	cmd := exec.Command(binary, args...)
	cmd.Dir = p.t.TempDir()
	cmd.Env = []string{"HOME=" + cmd.Dir, "TMPDIR=" + cmd.Dir, "SNUG_TOKEN=" + p.token, "GITHUB_TOKEN=loses-to-the-other"}
	cmd.Env = append(cmd.Env, "SNUG_CACHE_DIR="+p.t.TempDir()) // which a run may leave behind
	cmd.Env = append(cmd.Env, p.env...)
	return cmd
}

func (p program) run(code int, args ...string) string {
	p.t.Helper()
	cmd := p.command(args...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code || strings.Contains(string(out), p.token) {
		p.t.Fatalf("snug %v: %v; want exit %d and no token in:\n%s", args, err, code, out)
	}
	if left := readTree(p.t, cmd.Dir); len(left) > 0 {
		p.t.Errorf("snug %v left %d files behind", args, len(left))
	}
	return string(out)
}

// containers returns each app's one container.
func (p program) containers(args ...string) map[string]gitops.Container {
	p.t.Helper()
	out, err := p.command(append(args, "-o", "json")...).Output()
	expect.NoError(p.t, err)
	var plan struct{ Containers []gitops.Container }
	expect.NoError(p.t, json.Unmarshal(out, &plan))
	byApp := map[string]gitops.Container{}
	for _, c := range plan.Containers {
		byApp[c.App] = c
	}
	if len(byApp) != 3 {
		p.t.Fatalf("want three apps in %s", out)
	}
	return byApp
}

func readTree(t *testing.T, dir string) map[string]string {
	files, fsys := map[string]string{}, os.DirFS(dir)
	expect.NoError(t, fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(fsys, name)
		files[name] = string(data)
		return err
	}))
	return files
}
