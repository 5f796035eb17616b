package action_test

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/snug-k8s/snug/internal/test/expect"
)

// A definition is action.yml.
type definition struct {
	Name, Description string
	Branding          struct{ Icon, Color string }
	Inputs            map[string]struct{ Description, Default string }
	Outputs           map[string]struct{ Description, Value string }
	Runs              struct {
		Using string
		Steps []step
	}
}

type step struct {
	Name, ID, If, Uses, Shell, Run string
	With, Env                      map[string]string
}

func readAction(t *testing.T) definition {
	var d definition
	expect.NoError(t, yaml.UnmarshalStrict([]byte(read(t, "../../action.yml")), &d))
	return d
}

// A runner stands in for GitHub's. It runs the scripts as they are, and imitates
// the actions that cache files and set up Go.
type runner struct {
	t         *testing.T
	workspace string
	token     string
	cache     string            // a directory with a file for each key
	env       map[string]string // what the event adds
	event     map[string]string // the same, for expressions
}

// A job is one run of the action.
type job struct {
	*runner
	values map[string]string // for expressions
	temp   string
	path   string

	code         int
	ran          []string
	log, summary string
	outputs      map[string]string
}

func (r *runner) run(inputs map[string]string) *job {
	r.t.Helper()
	d := readAction(r.t)
	j := &job{runner: r, values: map[string]string{"github.token": r.token}, temp: r.t.TempDir(), path: os.Getenv("PATH"), outputs: map[string]string{}}
	maps.Copy(j.values, r.event)
	for name, input := range d.Inputs {
		j.values["inputs."+name] = j.expand(input.Default)
	}
	for name, value := range inputs {
		if _, ok := d.Inputs[name]; !ok {
			r.t.Fatalf("the action has no input %s", name)
		}
		j.values["inputs."+name] = value
	}
	for _, s := range d.Runs.Steps {
		if j.code != 0 && !strings.HasSuffix(s.If, afterFailure) || !j.holds(strings.TrimSuffix(s.If, afterFailure)) {
			continue
		}
		if j.ran = append(j.ran, s.Name); s.Uses != "" {
			j.imitate(s)
		} else {
			j.script(s)
		}
	}
	for name, output := range d.Outputs {
		j.outputs[name] = j.expand(output.Value)
	}
	if strings.Contains(j.log+j.summary, r.token) || strings.Contains(j.log+j.summary, prometheusToken) {
		r.t.Errorf("a token shows in:\n%s%s", j.log, j.summary)
	}
	return j
}

const afterFailure = " && !cancelled()"

var (
	expression = regexp.MustCompile(`\$\{\{ (.*?) \}\}`)
	comparison = regexp.MustCompile(`^(\S+) (==|!=) '(\w*)'$`)
	command    = regexp.MustCompile(`(?m)^\s*::.*|##\[.*`)
)

func (j *job) expand(text string) string {
	return expression.ReplaceAllStringFunc(text, func(match string) string {
		for name := range strings.SplitSeq(expression.FindStringSubmatch(match)[1], " || ") {
			if j.values[name] != "" {
				return j.values[name]
			}
		}
		return ""
	})
}

func (j *job) holds(condition string) bool {
	if condition == "" {
		return true
	}
	for part := range strings.SplitSeq(condition, " && ") {
		m := comparison.FindStringSubmatch(part)
		if m == nil {
			j.t.Fatalf("this runner cannot evaluate %q", part)
		}
		if (j.values[m[1]] == m[3]) != (m[2] == "==") {
			return false
		}
	}
	return true
}

func (j *job) imitate(s step) {
	saved, path := filepath.Join(j.cache, j.expand(s.With["key"])), j.expand(s.With["path"])
	name, _, _ := strings.Cut(s.Uses, "@")
	if strings.Contains(s.With["key"], "steps.usage") {
		j.imitateForDirectory(name, saved, path, j.expand(s.With["restore-keys"]))
		return
	}
	switch name {
	case "actions/cache/restore":
		expect.NoError(j.t, os.MkdirAll(filepath.Dir(path), 0o755))
		if err := os.Link(saved, path); !errors.Is(err, fs.ErrNotExist) {
			expect.NoError(j.t, err)
			j.values["steps."+s.ID+".outputs.cache-hit"] = "true"
		}
	case "actions/cache/save":
		expect.NoError(j.t, os.Link(path, saved))
	case "actions/setup-go":
		expect.Contains(j.t, read(j.t, "../../go.mod"), "\ngo "+j.expand(s.With["go-version"])+"\n")
		out, err := exec.Command("go", "env", "GOROOT", "GOCACHE", "GOMODCACHE", "GOFLAGS").Output()
		expect.NoError(j.t, err)
		v := strings.Split(string(out), "\n")
		j.path = filepath.Join(v[0], "bin") + string(os.PathListSeparator) + j.path
		write(j.t, filepath.Join(j.temp, "go.env"), "GOPROXY=off\nGOCACHE="+v[1]+"\nGOMODCACHE="+v[2]+"\nGOFLAGS="+v[3]+"\n")
	default:
		j.t.Fatalf("this runner cannot imitate %s", s.Uses)
	}
}

// imitateForDirectory restores the last entry with a prefix, and saves nothing if there is no directory.
func (j *job) imitateForDirectory(action, saved, path, prefix string) {
	if action == "actions/cache/save" {
		if _, err := os.Stat(path); err == nil {
			expect.NoError(j.t, os.CopyFS(saved, os.DirFS(path)))
		}
	} else if found, _ := filepath.Glob(filepath.Join(j.cache, prefix+"*")); found != nil {
		expect.NoError(j.t, os.CopyFS(path, os.DirFS(found[len(found)-1])))
	}
}

func (j *job) script(s step) {
	root, err := filepath.Abs("../..")
	expect.NoError(j.t, err)
	files := j.t.TempDir()
	env := map[string]string{
		"PATH": j.path, "HOME": j.temp, "GOENV": filepath.Join(j.temp, "go.env"), "CI": "true", "GITHUB_ACTIONS": "true",
		"RUNNER_OS": "Linux", "RUNNER_ARCH": "X64", "RUNNER_TEMP": j.temp, "GITHUB_ACTION_PATH": root, "GITHUB_WORKSPACE": j.workspace,
		"GITHUB_OUTPUT": write(j.t, filepath.Join(files, "output"), ""), "GITHUB_STEP_SUMMARY": write(j.t, filepath.Join(files, "summary"), ""),
	}
	maps.Copy(env, j.env)
	for name, value := range s.Env {
		env[name] = j.expand(value)
	}
	cmd := exec.Command(s.Shell, "--noprofile", "--norc", "-eo", "pipefail", write(j.t, filepath.Join(files, "step.sh"), j.expand(s.Run)))
	cmd.Dir = j.workspace
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	out, err := cmd.CombinedOutput()
	if !errors.As(err, new(*exec.ExitError)) {
		expect.NoError(j.t, err)
	}
	j.code, j.log, j.summary = cmd.ProcessState.ExitCode(), j.log+string(out), j.summary+read(j.t, env["GITHUB_STEP_SUMMARY"])
	for rest := read(j.t, env["GITHUB_OUTPUT"]); rest != ""; {
		var line string
		line, rest, _ = strings.Cut(rest, "\n")
		name, value, plain := strings.Cut(line, "=")
		if !plain {
			name, line, _ = strings.Cut(line, "<<")
			value, rest, _ = strings.Cut(rest, "\n"+line+"\n")
		}
		j.values["steps."+s.ID+".outputs."+name] = value
	}
}

// commands returns what a runner would take from the log as workflow commands.
func (j *job) commands() []string {
	return command.FindAllString(strings.ReplaceAll(j.log, "\r", "\n"), -1)
}

func (j *job) exits(code int) *job {
	j.t.Helper()
	if j.code != code {
		j.t.Fatalf("exit %d, want %d:\n%s", j.code, code, j.log)
	}
	return j
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	expect.NoError(t, err)
	return string(data)
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	expect.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}
