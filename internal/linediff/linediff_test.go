package linediff_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/snug-k8s/snug/internal/linediff"
	"github.com/snug-k8s/snug/internal/test/expect"
)

// texts returns two texts of few different lines, so that many diffs are equally short. Every tenth pair is too long for a full search.
func texts(seed uint64) (before, after string) {
	random := rand.New(rand.NewPCG(seed, 0))
	common := []string{"\n", "a:\n", "  b:\n", "    c: 1\n", "---\n", "\td\n", "  \n", "  e: 2\n"}[:2+random.IntN(7)]
	rare, changed, length := random.Float64(), random.Float64(), random.IntN(60)
	if seed%10 == 0 {
		length *= 40
	}
	block := func() (text string) {
		for range 1 + random.IntN(5) {
			if random.Float64() < rare {
				text += fmt.Sprintln(" key", random.IntN(1000*length))
			} else {
				text += common[random.IntN(len(common))]
			}
		}
		return text
	}
	for range length {
		old := block()
		before += old
		if random.Float64() < changed {
			old = []string{"", block(), old + block(), old + old}[random.IntN(4)]
		}
		after += old
	}
	return before, after
}

// marks returns a text's lines after the signs that a diff gives them.
func marks(before, after string) string {
	var out strings.Builder
	lines, next := strings.SplitAfter(before, "\n"), 0
	write := func(sign string, lines []string) {
		for _, line := range lines {
			out.WriteString(sign + line)
		}
	}
	for _, h := range linediff.Hunks(before, after, 0) {
		write(" ", lines[next:h.Old])
		write("-", h.Removed)
		write("+", h.Added)
		next = h.Old + len(h.Removed)
	}
	write(" ", lines[next:len(lines)-1])
	return out.String()
}

func TestHunksAreGits(t *testing.T) {
	dir := t.TempDir()
	for seed := range uint64(200) {
		before, after := texts(seed)
		if before == after {
			continue
		}
		expect.NoError(t, os.WriteFile(filepath.Join(dir, "a"), []byte(before), 0o644))
		expect.NoError(t, os.WriteFile(filepath.Join(dir, "b"), []byte(after), 0o644))
		git := exec.Command("git", "diff", "--no-index", "--unified=100000", "a", "b")
		git.Dir, git.Env = dir, []string{"GIT_CONFIG_NOSYSTEM=1"}
		out, err := git.Output() // It exits with 1, since they differ.
		_, want, found := strings.Cut(string(out), " @@\n")
		if !found {
			t.Fatalf("seed %d: git gave no diff: %v", seed, err)
		}
		if d := cmp.Diff(want, marks(before, after)); d != "" {
			t.Errorf("seed %d (-git +snug):\n%.1500s", seed, d)
		}
	}
}

func TestHunksPastTheTimeoutStillGiveTheText(t *testing.T) {
	before, after := texts(10)
	var lines []string
	old, next := strings.SplitAfter(before, "\n"), 0
	for _, h := range linediff.Hunks(before, after, -time.Second) {
		lines, next = append(append(lines, old[next:h.Old]...), h.Added...), h.Old+len(h.Removed)
	}
	if got := strings.Join(append(lines, old[next:]...), ""); got != after || before == after {
		t.Error("the hunks give another text")
	}
}
