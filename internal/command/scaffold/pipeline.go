package scaffold

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/snug-k8s/snug/examples"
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
	runsSnug     = regexp.MustCompile(`(?m)^[^#\n]*\bsnug +(pr|review)\b`)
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
	Stages   []string
	Include  yaml.Node
	Workflow struct{ Rules yaml.Node }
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
	file, stage := rootPipeline, defaultStage
	if firstOf(files, rootPipeline) != "" {
		data := s.keepPipeline(files, rootPipeline)
		if runsSnug.Match(data) {
			return nil
		}
		own := parsePipeline(data)
		file, stage = includedPipeline, own.stage()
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
	if stage != defaultStage {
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

// parsePipeline reads what it can, since GitLab judges the file. A header with inputs may come before the jobs.
func parsePipeline(data []byte) (own ownPipeline) {
	documents := yaml.NewDecoder(bytes.NewReader(data))
	for range 2 {
		_ = documents.Decode(&own) // a key that cannot be read stays empty
	}
	return own
}

// stage returns one that the pipeline has. With only jobs in .pre or .post, GitLab would not run it.
func (p ownPipeline) stage() string {
	i := slices.IndexFunc(p.Stages, func(stage string) bool { return stage != ".pre" && stage != ".post" })
	if i < 0 || slices.Contains(p.Stages, defaultStage) {
		return defaultStage
	}
	return p.Stages[i]
}

// steps say how to run snug's jobs from the pipeline.
func (p ownPipeline) steps() []string {
	const entry = "- local: " + includedPipeline
	include := "Add these lines to " + rootPipeline + ":\ninclude:\n  " + entry
	if !p.Include.IsZero() {
		include = "In " + rootPipeline + ", add this to include, which must be a list:\n" + entry
	}
	steps := []string{include}
	if !p.Workflow.Rules.IsZero() {
		steps = append(steps, "Its workflow:rules must admit these pipelines:\n"+
			"- if: $CI_PIPELINE_SOURCE == \"schedule\"\n- if: $CI_PIPELINE_SOURCE == \"merge_request_event\"")
	}
	return append(steps, "Check the rules of your own jobs. One without rules will run on snug's schedule too. "+
		"It does not run in a merge request's pipeline, which is the one that must succeed before a merge.")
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
