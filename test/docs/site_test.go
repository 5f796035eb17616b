package docs

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/snug-k8s/snug/internal/command/demo"
	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/internal/test/forgetest"
	"github.com/snug-k8s/snug/internal/test/testbed"
)

var (
	binary     string
	prometheus *testbed.Prometheus
)

func TestMain(m *testing.M) {
	if err := setUpAndRun(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func setUpAndRun(m *testing.M) (err error) {
	if binary, err = testbed.Snug(); err != nil {
		return err
	}
	if prometheus, err = testbed.RunPrometheus(demo.Series()...); err != nil {
		return err
	}
	defer prometheus.Stop()
	m.Run()
	return nil
}

// A site is what a reader of the manual has: a checkout, its forge, a token and a Prometheus.
type site struct {
	t        *testing.T
	dir      string
	cloneURL string
	env      []string
}

// newSite has the example repository and the demo's usage.
func newSite(t *testing.T) site {
	forge := forgetest.Start(t, exampleFiles(t))
	return cloneSite(t, forge.Dir, forge.CloneURL, "SNUG_TOKEN="+forgetest.UserToken)
}

// newGitLabSite is newSite on GitLab.
func newGitLabSite(t *testing.T) site {
	forge := forgetest.StartGitLab(t, exampleFiles(t))
	return cloneSite(t, forge.Dir, forge.CloneURL, "GITLAB_TOKEN="+forgetest.GitLabToken, "SNUG_FORGE_URL="+forge.URL)
}

func exampleFiles(t *testing.T) map[string]string {
	const example = "examples/gitops"
	files := map[string]string{}
	expect.NoError(t, fs.WalkDir(repository, example, func(name string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			files[strings.TrimPrefix(name, example+"/")] = read(t, name)
		}
		return err
	}))
	return files
}

func cloneSite(t *testing.T, bare, cloneURL string, login ...string) site {
	s := site{t: t, dir: t.TempDir(), cloneURL: cloneURL}
	forgetest.Git(t, s.dir, "clone", "--quiet", bare, ".")
	forgetest.Git(t, s.dir, "remote", "set-url", "origin", cloneURL)
	s.env = append([]string{"SNUG_PROMETHEUS=" + prometheus.URL, "SNUG_AT=" + demo.End.Format(time.RFC3339)}, login...)
	s.write("usage.csv.gz", traces(t))
	return s
}

// traces returns ten days of one series, for snug backtest.
func traces(t *testing.T) string {
	text := "series,t,cpu_cores,memory_bytes\n"
	for hour := range 10 * 24 {
		text += fmt.Sprintf("api,%d,0.2,400000000\n", hour*3600)
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write([]byte(text))
	expect.NoError(t, err)
	expect.NoError(t, w.Close())
	return packed.String()
}

func (s site) write(name, text string) {
	expect.NoError(s.t, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o644))
}

// snug returns the command's stdout, and fails the test unless it exits with 0.
func (s site) snug(args ...string) string {
	s.t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(s.t.Context(), binary, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = s.dir, append([]string{"HOME=" + s.t.TempDir()}, s.env...), &stderr
	out, err := cmd.Output()
	if err != nil {
		s.t.Errorf("snug %s: %v\n%s%s", strings.Join(args, " "), err, out, &stderr)
	}
	return string(out)
}
