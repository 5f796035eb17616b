package linediff_test

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/snug-k8s/snug/internal/linediff"
	"github.com/snug-k8s/snug/internal/test/expect"
)

// Each side copies, removes or changes a few lines. Half of the time, both also make one edit alike.
func TestMergesAreGits(t *testing.T) {
	dir, merged := t.TempDir(), 0
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 1))
		var lines []string
		for range 4 {
			lines = append(lines, "- name: "+string(rune('a'+random.IntN(3)))+"\n", "  resources:\n", "    cpu: 1\n", "    memory: 2\n")
		}
		edit := func(lines []string) []string {
			from := random.IntN(len(lines))
			to := min(len(lines), from+1+random.IntN(6))
			return slices.Concat(lines[:from], [][]string{slices.Repeat(lines[from:to], 2), nil, {"  new: 3\n"}}[random.IntN(3)], lines[to:])
		}
		ancestor := strings.Join(lines, "")
		if seed%2 == 0 {
			lines = edit(lines)
		}
		ours, theirs := strings.Join(edit(lines), ""), strings.Join(edit(lines), "")
		for name, text := range map[string]string{"ancestor": ancestor, "ours": ours, "theirs": theirs} {
			expect.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
		}
		git := exec.Command("git", "merge-file", "--stdout", "ours", "ancestor", "theirs")
		git.Dir, git.Env = dir, []string{"GIT_CONFIG_NOSYSTEM=1"}
		want, conflict := git.Output()
		got, clean := linediff.Merge(ancestor, ours, theirs)
		if clean != (conflict == nil) || clean && got != string(want) {
			t.Errorf("seed %d: got %q, clean %t; Git has %q, %v", seed, got, clean, want, conflict)
		}
		if clean {
			merged++
		}
	}
	if merged < 50 || merged > 250 {
		t.Errorf("%d merges are clean, so one of the two outcomes is hardly tried", merged)
	}
}
