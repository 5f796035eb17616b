package scaffold

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/snug-k8s/snug/examples"
	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/internal/forgeapi"
)

const (
	// Placeholder stands for the Action in the example workflows. No account can have
	// angle brackets in its name, so a workflow that keeps it fails before any step runs.
	Placeholder = "<OWNER>/<REPOSITORY>@<COMMIT>"
	// placeholderNote follows it on its line.
	placeholderNote = " # fill in your copy of snug"
	// unpublished is what earlier workflows name. Anyone could register it.
	unpublished = "snug-k8s/snug@"
)

var (
	actionName = regexp.MustCompile(`^(https?://[\w.:-]+/)?\w[\w.-]*(/[\w.-]+)+@\w[\w./+-]*$|^\./[\w./-]*$`)
	fullCommit = regexp.MustCompile(`@([0-9a-f]{40}|[0-9a-f]{64})$`)
	usesLine   = regexp.MustCompile(`(?m)^[ -]*uses: *["']?([^\s"']+)`)
	modeLine   = regexp.MustCompile(`(?m)^[^#\n]*\bmode: *["']?(\w+)`)
)

// An ActionError says why [Options.Action] cannot go into a workflow.
type ActionError struct{ error }

func checkAction(action string, kind *forgeapi.Kind) error {
	isURL, isLocal := strings.Contains(action, "://"), strings.HasPrefix(action, "./")
	switch {
	case action == "":
	case !actionName.MatchString(action):
		return ActionError{errors.New("it is not the name of an action: write it like OWNER/REPOSITORY@COMMIT")}
	case isURL && !kind.Workflows.ActionByURL:
		return ActionError{errors.New(kind.Title + " takes no URL for an action: write it like OWNER/REPOSITORY@COMMIT")}
	case kind.Workflows.ActionByURL && !isURL && !isLocal:
		return ActionError{errors.New("by default " + kind.Title + " look for a short name on another site, where anyone could own it: " +
			"write it like https://HOST/OWNER/REPOSITORY@COMMIT")}
	}
	return nil
}

// workflows are the examples, by the Action's mode.
var workflows = []struct{ name, mode string }{{"snug.yml", "pr"}, {"snug-review.yml", "review"}}

func (s *Scaffold) addWorkflows(files fs.FS, o Options) error {
	if o.Forge == forgeapi.GitLabKind {
		return s.addPipeline(files, o)
	}
	if o.Image != "" {
		return ImageError{errors.New("only a pipeline on GitLab has one: add --forge gitlab, or give --action")}
	}
	// Other forges read GitHub's directory until their own exists, so creating that would turn workflows off.
	dir := ".github/workflows"
	for _, kind := range forgeapi.Kinds() {
		own := firstOf(files, kind.Workflows.Dirs...)
		if own != "" {
			dir, s.Forge = own, kind
			break
		}
	}
	if err := checkAction(o.Action, s.Forge); err != nil {
		return err
	}
	for _, w := range workflows {
		name := path.Join(dir, w.name)
		if kept := firstOf(files, name, runsMode(files, dir, w.mode, o.Action)); kept != "" {
			s.keepWorkflow(files, kept, o.Action)
			continue
		}
		data, err := fs.ReadFile(examples.Files, "workflows/"+w.name)
		if err != nil {
			return err
		}
		s.Files = append(s.Files, File{name, []byte(adapt(string(data), w.mode, o.Action, s.Forge))})
		if o.Action == "" {
			s.Unnamed = append(s.Unnamed, name)
		}
	}
	if strings.Contains(o.Action, "@") && !fullCommit.MatchString(o.Action) {
		s.Warnings = append(s.Warnings, o.Action+" is not pinned by a full commit, so what gets the workflows' token can change, "+
			"and a repository that demands pinned actions refuses it")
	}
	return nil
}

func (s *Scaffold) keepWorkflow(files fs.FS, name, action string) {
	s.Kept = append(s.Kept, name)
	data, _ := fs.ReadFile(files, name) // what cannot be read runs nothing
	for _, used := range usedActions(data) {
		switch {
		case used == Placeholder:
			s.Unnamed = append(s.Unnamed, name)
		case strings.HasPrefix(used, unpublished) && used != action:
			warning := fmt.Sprintf("%q gives its token to %q, which is not published: name your copy of snug there", name, used)
			s.Warnings = append(s.Warnings, warning)
		}
	}
}

// adapt makes a repository's workflow of an example.
func adapt(example, mode, action string, kind *forgeapi.Kind) string {
	text := strings.Replace(example, " Copy it to .github/workflows/.", "", 1)
	if action != "" {
		text = strings.Replace(text, Placeholder+placeholderNote, action, 1)
	}
	var b strings.Builder
	for line := range strings.Lines(text) {
		switch {
		case strings.HasPrefix(line, "  merge_group:") && !kind.Workflows.MergeQueue:
		case strings.HasPrefix(line, "# Turn on Settings") && kind.Workflows.Setup == "":
		case strings.TrimSpace(line) == "mode: "+mode && kind != forgeapi.Kinds()[0]:
			b.WriteString(line + "          forge: " + kind.Name + "\n")
		default:
			b.WriteString(line)
		}
	}
	return b.String()
}

// runsMode returns a workflow of another name that runs the Action in a mode, or "".
func runsMode(files fs.FS, dir, mode, action string) string {
	names, _ := fs.Glob(files, dir+"/*.y*ml") // the pattern is valid
	for _, name := range names {
		data, _ := fs.ReadFile(files, name) // what cannot be read runs nothing
		modes := modeLine.FindAllSubmatch(data, -1)
		inMode := len(modes) == 0 && mode == "pr"
		for _, m := range modes {
			inMode = inMode || string(m[1]) == mode
		}
		for _, used := range usedActions(data) {
			if inMode && isSnug(used, action) {
				return name
			}
		}
	}
	return ""
}

func usedActions(workflow []byte) []string {
	return convert.Slice(usesLine.FindAllSubmatch(workflow, -1), func(match [][]byte) string { return string(match[1]) })
}

// isSnug takes any repository named snug for a copy, beside the one that the user names.
func isSnug(used, action string) bool {
	usedName, _, _ := strings.Cut(used, "@")
	chosenName, _, _ := strings.Cut(action, "@")
	return used == Placeholder || usedName == chosenName || path.Base(usedName) == "snug"
}
