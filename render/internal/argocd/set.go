package argocd

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/snug-k8s/snug/render/internal/note"
	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/spec"
)

// maxGenerated leaves room for fifty add-ons on each of two hundred clusters.
const maxGenerated = 10_000

var errTooMany = fmt.Errorf("it makes more than %d apps; narrow its generators, or split it", maxGenerated)

type setSpec struct {
	Generators        []generator    `json:"generators"`
	Template          map[string]any `json:"template"`
	TemplatePatch     string         `json:"templatePatch"`
	GoTemplate        bool           `json:"goTemplate"`
	GoTemplateOptions []string       `json:"goTemplateOptions"`
}

// A set is an ApplicationSet being expanded.
type set struct {
	declaration
	setSpec
	*templater
	// hold is the reason, if the current generator has found one, not to edit its apps.
	hold note.Note
	// perCluster is true once the current generator has asked for the clusters.
	perCluster bool
	// produced counts the parameter sets of all generators, nested ones too.
	produced int
}

// An instance is what one Application is made from.
type instance struct {
	params     params
	template   map[string]any // the set's, under its generator's
	hold       note.Note
	perCluster bool
}

// applicationSet returns the apps of all generators that work, and a problem for each that does not.
func (d declaration) applicationSet(rawSpec any) []spec.App {
	s := &set{declaration: d}
	err := decode(rawSpec, &s.setSpec)
	if err == nil {
		s.templater, err = newTemplater(d.files.Cache(), s.GoTemplate, s.GoTemplateOptions)
	}
	if err == nil && len(s.Generators) == 0 {
		err = errors.New("it has no generators; add one")
	}
	if err != nil {
		return []spec.App{d.problem(d.key.Name, err)}
	}
	instances, problems := s.instances()
	var specAt object.Path // the template can be edited for an app only if it makes no other
	if len(instances) == 1 && len(problems) == 0 && reflect.DeepEqual(instances[0].template["spec"], s.Template["spec"]) {
		specAt = object.Keys("spec", "template", "spec")
	}
	apps, err := s.apps(instances, specAt)
	if err != nil {
		problems = append(problems, d.problem(d.key.Name, err))
	}
	return append(apps, problems...)
}

func (s *set) instances() (instances []instance, problems []spec.App) {
	for i, entry := range s.Generators {
		for _, g := range entry.split() {
			s.hold, s.perCluster = note.Note{}, false
			all, err := s.generate(g, nil)
			if err == nil && len(instances)+len(all) > maxGenerated {
				err = errTooMany
			}
			if err != nil {
				problem := s.problem(s.key.Name, fmt.Errorf("generators[%d]: %w", i, err))
				problem.PerCluster = s.perCluster && len(s.clustersSeen()) == 0
				problems = append(problems, problem)
				continue
			}
			template := overTemplate(s.Template, g.template())
			for _, p := range all {
				instances = append(instances, instance{p, template, s.hold, s.perCluster})
			}
		}
	}
	return instances, problems
}

// apps goes on after an Application that cannot be made, and returns the first such error.
func (s *set) apps(instances []instance, specAt object.Path) (apps []spec.App, first error) {
	names := map[string]bool{}
	for _, one := range instances {
		made, err := s.instantiate(one)
		name := object.Keys("metadata", "name").Text(made)
		switch {
		case errors.Is(err, errTooLong):
			return nil, err
		case err != nil:
		case name == "":
			err = errors.New("its template gives an Application no name; set template.metadata.name")
		case names[name]:
			err = fmt.Errorf("it makes two Applications named %s; put a parameter that differs in template.metadata.name", name)
		}
		if err != nil {
			first = cmp.Or(first, err)
			continue
		}
		names[name] = true
		app := s.application(name, object.Keys("spec").Get(made), specAt)
		app.Hold, app.Generated = cmp.Or(app.Hold, one.hold), &unstructured.Unstructured{Object: object.Keys().Map(made)}
		app.PerCluster = one.perCluster
		apps = append(apps, app)
	}
	return apps, first
}

// instantiate returns the Application for one set of parameters.
func (s *set) instantiate(one instance) (any, error) {
	var made any = one.template
	if len(one.params) > 0 { // without any, Argo CD leaves the template as it is
		var err error
		made, err = s.value(made, one.params)
		if err != nil {
			return nil, fmt.Errorf("template: %w", err)
		}
	}
	text, err := s.text(s.TemplatePatch, one.params)
	if err != nil {
		return nil, fmt.Errorf("templatePatch: %w", err)
	}
	patch, err := parseYAML(s.files.Cache(), "templatePatch", []byte(text))
	if err != nil || patch == nil {
		return made, err
	}
	made, err = applyTemplatePatch(asMap(made), patch)
	if err != nil {
		return nil, fmt.Errorf("templatePatch: %w", err)
	}
	return made, nil
}

// overTemplate returns a generator's template over the set's. A field that the generator leaves blank, as the schema makes it do
// for some, is the set's. A list or a valuesObject replaces the set's whole. The result shares parts with both arguments.
func overTemplate(base, own map[string]any) map[string]any {
	merged := make(map[string]any, len(base))
	maps.Copy(merged, base)
	for key, value := range own {
		below, both := base[key]
		fields, isMap := value.(map[string]any)
		list, isList := value.([]any)
		switch {
		case isMap && key != "valuesObject":
			merged[key] = overTemplate(asMap(below), fields)
		case isMap, !both:
			merged[key] = value
		case isList && len(list) == 0, value == nil, value == "", value == false:
		default:
			merged[key] = value
		}
	}
	return merged
}
