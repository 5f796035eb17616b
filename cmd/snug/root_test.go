package main

import (
	"bytes"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/snug-k8s/snug/internal/terminal"
)

const exampleRepository = "../../examples/gitops"

func newCommandTree() *cobra.Command { return newRootCommand(&process{now: time.Now}) }

// runLine runs a command line, split at spaces, with only these variables.
func runLine(t *testing.T, line string, environ ...string) (code int, stdout, stderr string) {
	t.Helper()
	var out, messages bytes.Buffer
	code = run(t.Context(), strings.Fields(line), &process{stdin: strings.NewReader(""), stdout: &out, stderr: &messages, environ: environ, now: time.Now})
	return code, out.String(), messages.String()
}

var shellTail = regexp.MustCompile(` +[|>#] .*`)

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	root := newCommandTree()
	for _, cmd := range append(root.Commands(), root) {
		own := false
		for line := range strings.Lines(cmd.Example) {
			words := strings.Fields(strings.ReplaceAll(shellTail.ReplaceAllString(line, ""), "'", ""))
			if len(words) == 0 || words[0] != "snug" {
				continue
			}
			found, rest, err := newCommandTree().Find(words[1:])
			if err == nil {
				err = found.ParseFlags(rest)
			}
			if err == nil {
				err = found.ValidateArgs(found.Flags().Args())
			}
			if err != nil {
				t.Errorf("%s: %v", strings.TrimSpace(line), err)
				continue
			}
			if f := found.Flags().Lookup("output"); f != nil && placeholder(f) == "FORMAT" && !strings.Contains(f.Usage, f.Value.String()) {
				t.Errorf("%s: no such format", strings.TrimSpace(line))
			}
			own = own || cmd == root || found.Name() == cmd.Name()
		}
		if !own || cmd.Short == "" {
			t.Errorf("%s needs a summary and an example", cmd.CommandPath())
		}
	}
}

func TestHelpIsGroupedAndFits(t *testing.T) {
	lines := []string{"--help"}
	for _, cmd := range newCommandTree().Commands() {
		if lines = append(lines, "help "+cmd.Name()); cmd.GroupID == "" {
			t.Errorf("%s is in no group of the help", cmd.Name())
		}
	}
	for _, line := range lines {
		code, help, _ := runLine(t, line)
		if code != exitDone || !strings.Contains(help, "Examples:\n  snug ") {
			t.Errorf("snug %s: exit code %d:\n%s", line, code, help)
		}
		for row := range strings.SplitSeq(help, "\n") {
			if len(row) > terminal.Width {
				t.Errorf("snug %s: too wide: %s", line, row)
			}
		}
	}
	if code, _, stderr := runLine(t, "help paln"); code != exitUsage || !strings.Contains(stderr, "plan") {
		t.Errorf("help for a misspelt command: exit code %d, %s", code, stderr)
	}
}

func TestCompletion(t *testing.T) {
	for line, want := range map[string]string{
		"sc":                                     "scan :4",
		"plan --offl":                            "--offline :4",
		"plan x":                                 ":16",
		"status x":                               ":4",
		"plan --config=":                         ":0",
		"plan --at=":                             ":4",
		"status --output=":                       "table json :4",
		"pr --forge=":                            "github gitlab gitea :4",
		"review --fail-on=":                      "risk warning :4",
		"completion z":                           "zsh :4",
		"scan " + exampleRepository + " --app=":  "shop-production",
		"scan " + exampleRepository + " -n x":    "shop",
		"scan no-such-directory --app=":          ":4",
		"status --context=":                      "eu us :4",
		"status --kubeconfig=missing --context=": ":4",
	} {
		_, stdout, _ := runLine(t, "__completeNoDesc "+line, "KUBECONFIG=testdata/contexts.yaml")
		if got := strings.Fields(stdout); strings.Join(got, " ") != want && (strings.Contains(want, ":") || !slices.Contains(got, want)) {
			t.Errorf("snug %s<Tab> offers %q, want %q", line, got, want)
		}
	}
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		if code, script, _ := runLine(t, "completion "+shell); code != exitDone || !strings.Contains(script, "__complete") {
			t.Errorf("%s: exit code %d, script %.80q", shell, code, script)
		}
	}
	if code, _, _ := runLine(t, "completion csh"); code != exitUsage {
		t.Errorf("an unknown shell: exit code %d", code)
	}
}

func TestBashCompletesWithoutItsCompletionPackage(t *testing.T) {
	_, script, _ := runLine(t, "completion bash")
	for _, c := range []struct{ typed, asked, want string }{
		{"snug pl", "pl", "plan"},
		{"snug pr --forge=git", "pr --forge=git", "github gitlab gitea"},
		{"snug pr --forge ", "pr --forge=", "github gitlab gitea"},
		{"snug plan x", "plan x", ""},
	} {
		_, answer, _ := runLine(t, "__completeNoDesc "+c.asked)
		// compopt works only while a person presses Tab.
		bash := exec.CommandContext(t.Context(), "bash", "--norc", "-c", script+`
snug() { printf %s "$ANSWER"; }
compopt() { :; }
COMP_LINE=$TYPED COMP_POINT=${#TYPED}
__start_snug
printf %s "${COMPREPLY[*]}"`)
		bash.Env = []string{"TYPED=" + c.typed, "ANSWER=" + answer}
		if got, err := bash.CombinedOutput(); err != nil || string(got) != c.want {
			t.Errorf("%s<Tab> gives %q (%v), want %q", c.typed, got, err, c.want)
		}
	}
}

func TestMistakesGetARemedy(t *testing.T) {
	for line, want := range map[string]string{
		"plan --promethus x": "did you mean --prometheus?",
		"pr --dryrun":        "did you mean --dry-run?",
		"explain":            "an argument is missing: write snug explain NAME [DIR]",
		"scan a b":           "too many arguments: write snug scan [DIR]",
	} {
		if code, _, stderr := runLine(t, line); code != exitUsage || !strings.Contains(stderr, want) {
			t.Errorf("snug %s: exit code %d, %s", line, code, stderr)
		}
	}
}
