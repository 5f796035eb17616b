package action_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/snug-k8s/snug/internal/command/scaffold"
	"github.com/snug-k8s/snug/internal/test/expect"
)

func TestDocsListInputsAndOutputs(t *testing.T) {
	d, docs := readAction(t), read(t, "../../docs/action.md")
	_, tables, _ := strings.Cut(docs, "## Inputs\n")
	tables, _, _ = strings.Cut(tables, "## The binary\n")
	for name, input := range d.Inputs {
		if input.Default != "" {
			input.Default = "`" + input.Default + "` "
		}
		expect.Contains(t, tables, fmt.Sprintf("| `%s` | %s| %s |\n", name, input.Default, input.Description))
	}
	for name, output := range d.Outputs {
		expect.Contains(t, tables, fmt.Sprintf("| `%s` | %s |\n", name, output.Description))
	}
	if rows := strings.Count(tables, "\n| `"); rows != len(d.Inputs)+len(d.Outputs) {
		t.Errorf("the docs list %d inputs and outputs, and the action has %d", rows, len(d.Inputs)+len(d.Outputs))
	}
}

func TestInputsPassThroughEnv(t *testing.T) {
	d, script := readAction(t), read(t, "../../action/run.sh")
	for _, s := range d.Runs.Steps {
		if strings.Contains(s.Run, "${{") {
			t.Errorf("%s has an expression in its script", s.Name)
		}
	}
	used := map[string]bool{}
	for variable, value := range d.Runs.Steps[slices.IndexFunc(d.Runs.Steps, func(s step) bool { return s.ID == "snug" })].Env {
		used[regexp.MustCompile(`inputs\.\S+`).FindString(value)] = variable == "GITHUB_TOKEN" || regexp.MustCompile(`\$\{?`+variable+`\b`).MatchString(script)
	}
	for name := range d.Inputs {
		if !used["inputs."+name] {
			t.Errorf("the input %s does not reach snug", name)
		}
	}
}

func TestEveryActionIsPinned(t *testing.T) {
	pinned := regexp.MustCompile(`^actions/[a-z/-]+@[0-9a-f]{40} # v\d+\.\d+\.\d+$`)
	for file, want := range map[string]int{"action.yml": 5, "examples/workflows/snug.yml": 2, "examples/workflows/snug-review.yml": 2} {
		uses := regexp.MustCompile(`(?m)uses: (.*)$`).FindAllStringSubmatch(read(t, "../../"+file), -1)
		expect.Equal(t, len(uses), want)
		for _, used := range uses {
			if !pinned.MatchString(used[1]) && !strings.HasPrefix(used[1], scaffold.Placeholder+" ") {
				t.Errorf("%s uses %s", file, used[1])
			}
		}
	}
}

func TestCacheKeyFollowsTheSource(t *testing.T) {
	root := t.TempDir()
	keyAfter := func(file string) string {
		write(t, filepath.Join(root, file), "go 1.26\n// "+file)
		output := filepath.Join(t.TempDir(), "output")
		cmd := exec.Command("bash", "../../action/source.sh")
		cmd.Env = append(cmd.Environ(), "GITHUB_ACTION_PATH="+root, "GITHUB_OUTPUT="+output, "RUNNER_OS=Linux", "RUNNER_ARCH=X64", "RUNNER_TEMP=/temp")
		expect.NoError(t, cmd.Run())
		return read(t, output)
	}
	key := keyAfter("go.mod")
	for file, counts := range map[string]bool{
		"go.sum": true, "cmd/snug/a b.go": true, "examples/gitops/.snug.yaml": true,
		"docs/action.md": false, "size/size_test.go": false, "render/testdata/a": false, ".git/HEAD": false,
	} {
		next := keyAfter(file)
		if (next != key) != counts {
			t.Errorf("%s changed the key: %v, want %v", file, !counts, counts)
		}
		key = next
	}
}
