package report_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/snug-k8s/snug/gitops/report"
	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/render"
)

// editedValues returns a long file of nearly equal entries, with the kinds of edit that snug makes to so many of them.
func editedValues(seed uint64) render.File {
	random := rand.New(rand.NewPCG(seed, 0))
	resources := func() string {
		return fmt.Sprintf("    resources:\n      limits:\n        memory: %dGi\n      requests:\n        cpu: %d00m\n",
			1+random.IntN(2), 1+random.IntN(3))
	}
	var before, after strings.Builder
	gap := strings.Repeat("\n", random.IntN(2))
	layout := []string{
		"- name: %s\n  values:\n%s    ingress:\n      enabled: true\n",
		"---\napiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: %s\nspec:\n  containers:\n  - name: app\n%s",
		"# An app.\n\n- target:\n    kind: Deployment\n\n    name: %s\n  patch:\n%s",
		"- kind: Deployment\n  patch:\n%[2]s\n\n  name: %[1]s\n",
	}[seed/12%4]
	entry := func(name, values string) string { return fmt.Sprintf(layout, name, values) + gap }
	share := []float64{0.02, 0.3, 0.9}[seed%3]
	for i := range 400 {
		name, old := fmt.Sprint("app-", i), resources()
		if random.IntN(4) == 0 {
			old = ""
		}
		before.WriteString(entry(name, old))
		switch kind := random.IntN(4); {
		case random.Float64() > share:
			after.WriteString(entry(name, old))
		case kind == 0:
			after.WriteString(entry(name, old) + entry(name+"-patch", resources()))
		case kind == 1 && old != "":
			after.WriteString(entry(name, old+"        memory: 512Mi\n"))
		default:
			after.WriteString(entry(name, resources()))
		}
	}
	save := func(text string) []byte {
		if seed%4 >= 2 {
			text = strings.TrimRight(text, "\n")
		}
		if seed%2 == 1 {
			text = strings.ReplaceAll(text, "\n", "\r\n")
		}
		return []byte(text)
	}
	return render.File{Path: fmt.Sprintf("values-%02d.yaml", seed), Old: save(before.String()), New: save(after.String())}
}

func TestTheDiffIsGits(t *testing.T) {
	dir := t.TempDir()
	git := func(stdin string, args ...string) string {
		cmd := exec.Command("git", args...)
		cmd.Dir, cmd.Stdin, cmd.Env = dir, strings.NewReader(stdin), []string{"GIT_CONFIG_NOSYSTEM=1"}
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("git %s: %v: %s", args, err, out)
		}
		return string(out)
	}
	var files []render.File
	for seed := range uint64(48) {
		f := editedValues(seed)
		files = append(files, f)
		expect.NoError(t, os.WriteFile(filepath.Join(dir, f.Path), f.Old, 0o644))
	}
	git("", "init")
	git("", "add", ".")
	git(report.Diff(files), "apply")
	// Git's own headers, and the line that it quotes after a hunk's.
	extras := regexp.MustCompile(`(?m)^(?:diff --git|index) .*\n|^(@@ .* @@) .*`)
	for _, f := range files {
		if got, err := os.ReadFile(filepath.Join(dir, f.Path)); err != nil || string(got) != string(f.New) {
			t.Errorf("git apply gave %s another text (%v)", f.Path, err)
		}
		want, got := extras.ReplaceAllString(git("", "diff", f.Path), "$1"), report.Diff([]render.File{f})
		if d := cmp.Diff(want, got); d != "" {
			t.Errorf("%s (-git +snug):\n%.1500s", f.Path, d)
		}
	}
}
