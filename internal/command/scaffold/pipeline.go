package scaffold

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"strconv"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/snug-k8s/snug/examples"
	"github.com/snug-k8s/snug/internal/terminal"
)

const (
	rootPipeline = ".gitlab-ci.yml"
	// includedPipeline has snug's jobs where the repository has a pipeline of its own.
	includedPipeline = ".gitlab/snug.yml"
	// ImagePlaceholder stands for the image in the example pipeline. No image can have that name, so no job with it runs.
	ImagePlaceholder = "<IMAGE>"
	imageNote        = " # fill in an image that has snug and a shell"
	// defaultStage is the one of a job that names none.
	defaultStage = "test"
)

var (
	// hasJobs goes by the names of snug's jobs, since only a shell can tell what a script runs.
	hasJobs      = regexp.MustCompile(`(?m)^["']?snug:(pr|review)["']?:`)
	plainStage   = regexp.MustCompile(`^[\pL\pN_ .:/-]+$`)
	includesJobs = regexp.MustCompile(`(?m)^[^#\n]*` + regexp.QuoteMeta(includedPipeline))
	ciVariable   = regexp.MustCompile(`\$(\w+|\{\w+\})`)
)

// An ImageError says why [Options.Image] cannot go into a pipeline.
type ImageError struct{ error }

// A pipeline is what init found and made of GitLab's CI configuration.
type pipeline struct {
	isNew bool
	// unnamed is the file, new or kept, that has [ImagePlaceholder].
	unnamed string
	// own is the repository's own pipeline, if that does not include snug's jobs yet.
	own *ownPipeline
}

// An ownPipeline has the top-level keys that bear on an included job.
type ownPipeline struct {
	Stages   yaml.Node
	Include  yaml.Node
	Workflow struct{ Rules yaml.Node }

	unread bool // so any of the keys may be there
}

// addPipeline never edits a pipeline that exists. It puts the jobs in a file for that one to include.
func (s *Scaffold) addPipeline(files fs.FS, o Options) error {
	if o.Action != "" {
		return ActionError{errors.New("GitLab runs no actions: give --image")}
	}
	if _, err := name.ParseReference(ciVariable.ReplaceAllString(o.Image, "variable")); o.Image != "" && err != nil {
		return ImageError{errors.New("it is not the name of an image: write it like registry.example.com/acme/snug-ci:v1")}
	}
	s.pipeline = &pipeline{}
	file := rootPipeline
	var own ownPipeline
	if firstOf(files, rootPipeline) != "" {
		data := s.keepPipeline(files, rootPipeline)
		if hasJobs.Match(data) {
			return nil
		}
		var err error
		if own, err = parsePipeline(data); err != nil {
			s.Warnings = append(s.Warnings, fmt.Sprintf("cannot read %s, so check it in GitLab's pipeline editor: %s",
				rootPipeline, terminal.Line(err.Error())))
		}
		file = includedPipeline
		if !includesJobs.Match(data) {
			s.pipeline.own = &own
		}
	}
	if firstOf(files, file) != "" {
		s.keepPipeline(files, file)
		return nil
	}
	example, err := fs.ReadFile(examples.Files, "gitlab/snug.yml")
	if err != nil {
		return err
	}
	changes := []string{" Copy this to .gitlab-ci.yml, or include it there.", ""}
	if stage := own.stage(); stage == "" {
		s.Warnings = append(s.Warnings, fmt.Sprintf("cannot tell which stages %s has. If %s is not one, "+
			"set stage in %s to one of them other than .pre and .post", rootPipeline, defaultStage, file))
	} else if stage != defaultStage {
		changes = append(changes, "stage: "+defaultStage, "stage: "+strconv.Quote(stage))
	}
	if o.Image != "" {
		changes = append(changes, ImagePlaceholder+imageNote, strconv.Quote(o.Image))
	} else {
		s.pipeline.unnamed = file
	}
	s.Files = append(s.Files, File{file, []byte(strings.NewReplacer(changes...).Replace(string(example)))})
	s.pipeline.isNew = true
	return nil
}

func (s *Scaffold) keepPipeline(files fs.FS, file string) []byte {
	s.Kept = append(s.Kept, file)
	data, _ := fs.ReadFile(files, file) // what cannot be read runs nothing
	if bytes.Contains(data, []byte(ImagePlaceholder)) {
		s.pipeline.unnamed = file
	}
	return data
}

// parsePipeline reads two documents, since a header with inputs may come before the jobs.
func parsePipeline(data []byte) (own ownPipeline, err error) {
	documents := yaml.NewDecoder(bytes.NewReader(data))
	for range 2 {
		if err := documents.Decode(&own); err != nil && !errors.Is(err, io.EOF) {
			return ownPipeline{unread: true}, err
		}
	}
	return own, nil
}

// stage returns one that the pipeline has, or "" if the file neither spells one out nor surely has GitLab's default ones.
// It is never .pre or .post: GitLab does not run a pipeline with jobs only in those, as a merge request's may be.
func (p ownPipeline) stage() string {
	if !p.unread && p.Stages.IsZero() && p.Include.IsZero() {
		return defaultStage
	}
	if p.Stages.Tag != yaml.NodeTagSeq {
		return ""
	}
	var first string
	for _, stage := range p.Stages.Content {
		switch name := stage.Value; {
		case stage.Tag != yaml.NodeTagString || !plainStage.MatchString(name) || name == ".pre" || name == ".post":
		case name == defaultStage:
			return name
		default:
			first = cmp.Or(first, name)
		}
	}
	return first
}

// steps say how to run snug's jobs from the pipeline.
func (p ownPipeline) steps() []string {
	const entry = "- local: " + includedPipeline
	include := "Add these lines to " + rootPipeline + ":\ninclude:\n  " + entry
	if p.unread || !p.Include.IsZero() {
		include = "In " + rootPipeline + ", add this to include, which must be a list:\n" + entry
	}
	steps := []string{include}
	if p.unread || !p.Workflow.Rules.IsZero() {
		steps = append(steps, "Any workflow:rules must admit these pipelines:\n"+
			"- if: $CI_PIPELINE_SOURCE == \"schedule\"\n- if: $CI_PIPELINE_SOURCE == \"merge_request_event\"")
	}
	return append(steps, "Check the rules of your own jobs. One without rules will run on snug's schedule too. "+
		"It does not run in a merge request's pipeline, which is the one that must succeed before a merge. "+
		"Remove any that runs snug already.")
}

// steps say what the pipeline needs before it can run.
func (p *pipeline) steps(hasPrometheus bool) (steps []string) {
	if p.unnamed != "" {
		steps = append(steps, fmt.Sprintf("The pipeline cannot run yet. In %s, replace %s with an image that has snug and a shell. "+
			"snug's own has no shell, so build one from it:\nFROM alpine\nCOPY --from=SNUG_IMAGE /usr/bin/snug /usr/bin/snug",
			p.unnamed, ImagePlaceholder))
	}
	if p.own != nil {
		steps = append(steps, p.own.steps()...)
	}
	if !p.isNew {
		return steps
	}
	prometheus := "SNUG_PROMETHEUS_TOKEN, if Prometheus needs one"
	if !hasPrometheus {
		prometheus = "SNUG_PROMETHEUS, its URL, and " + prometheus
	}
	return append(steps,
		"Create two access tokens with the scope api, and add them as masked variables under Settings > CI/CD > Variables. "+
			"SNUG_TOKEN has the role Developer: protect it, and the default branch. "+
			"SNUG_REVIEW_TOKEN has the role Reporter and is not protected, so anyone who can push a branch can read it: "+
			"never use a token of your own account.",
		"For Prometheus, add "+prometheus+". A review does not get a protected variable, and then judges without usage. "+
			"If Prometheus is not on the internet, give the jobs the tags of a runner that reaches it.",
		"Under Build > Pipeline schedules, add one for the default branch, such as 17 */6 * * *.")
}
