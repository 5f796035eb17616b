// Package kustomize builds a kustomization in a repository as `kustomize build
// --enable-helm` does, with no plugin and no program. Remote bases, files and charts
// are mounted first. As in Flux, a kustomization may name files outside its own
// directory; it cannot leave the repository.
package kustomize

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/snug-k8s/snug/internal/gitrepo"
	"github.com/snug-k8s/snug/internal/secret"
	"github.com/snug-k8s/snug/render/internal/manifest"
	"github.com/snug-k8s/snug/render/internal/repofs"
	"github.com/snug-k8s/snug/render/internal/spec"
)

// File returns the path of the kustomization file in dir.
func File(fsys *repofs.FS, dir string) (string, bool) {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		file := path.Join(dir, name)
		if info, err := fsys.Stat(file); err == nil && !info.IsDir() {
			return file, true
		}
	}
	return "", false
}

// Render returns the objects of the kustomization at src.Path.
func Render(ctx context.Context, fsys *repofs.FS, src spec.Source) ([]*unstructured.Unstructured, error) {
	dir, err := fsys.Resolve(src.Path)
	if err != nil {
		return nil, err
	}
	file, found := File(fsys, dir)
	b := build{resolver: resolver{ctx, fsys, src.Template}, file: file, name: file, edits: src.Kustomize()}
	if found {
		return run(b)
	}
	if !b.edits.ByFlux {
		return nil, fmt.Errorf("%s has no kustomization.yaml; add one, or correct the app's path", src.Path)
	}
	b.file, b.name = path.Join(dir, konfig.DefaultKustomizationFileName()), dir
	b.generated, err = generate(fsys, dir)
	if err != nil {
		return nil, err
	}
	return run(b)
}

// PostRender applies edits to the output of a chart, as a post-renderer of Flux does.
func PostRender(ctx context.Context, objects []*unstructured.Unstructured, edits spec.Kustomize) ([]*unstructured.Unstructured, error) {
	output, err := stream(objects)
	if err != nil {
		return nil, err
	}
	var empty embed.FS
	fsys := repofs.New(empty).Overlay(map[string][]byte{
		"kustomization.yaml": []byte("resources: [chart-output.yaml]"),
		"chart-output.yaml":  output,
	})
	return run(build{resolver: resolver{ctx: ctx, fsys: fsys}, file: "kustomization.yaml", name: "postRenderers", edits: &edits})
}

// run builds a copy of b beside other builds, and starts again alone if that turns out to bring its own schema.
func run(b build) ([]*unstructured.Unstructured, error) {
	first := b
	objects, err := first.objects()
	if errors.Is(err, errOwnSchema) {
		b.alone = true
		return b.objects()
	}
	return objects, err
}

func (b *build) objects() ([]*unstructured.Unstructured, error) {
	defer holdSchema(b.alone)()
	defer b.unmute()
	b.virtual = map[string][]byte{}
	options := krusty.MakeDefaultOptions()
	options.LoadRestrictions = types.LoadRestrictionsNone
	options.Reorder = krusty.ReorderOptionUnspecified
	result, err := krusty.MakeKustomizer(options).Run(b, buildPath(path.Dir(b.file)))
	if b.refusal != nil {
		return nil, b.refusal
	}
	if err != nil {
		return nil, b.explain(err)
	}
	var objects []*unstructured.Unstructured
	for _, resource := range result.Resources() {
		data, err := marshal(&resource.RNode)
		if err != nil {
			return nil, fmt.Errorf("%s: %s: %w; correct that object", b.name, resource.CurId(), err)
		}
		found, err := manifest.Parse(b.fsys.Cache(), b.file, data)
		if fault, ok := errors.AsType[*manifest.Error](err); ok {
			return nil, fmt.Errorf("%s: %s: %s", b.name, resource.CurId(), fault.Text)
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

// explain finds the file behind an error, which Kustomize wraps once for each level.
func (b *build) explain(err error) error {
	text := strings.Join(strings.Fields(err.Error()), " ")
	if b.missing != nil && strings.Contains(text, b.missing.Error()) {
		if errors.Is(b.missing, gitrepo.ErrIgnored) || errors.As(b.missing, new(repofs.Hidden)) {
			return fmt.Errorf("%s: %w", b.name, b.missing)
		}
		return fmt.Errorf("%s: %w; correct the path in the kustomization that names it", b.name, b.missing)
	}
	if strings.Contains(text, "has invalid utf8 bytes") { // Kustomize goes on to quote the line, also as numbers
		data, _ := b.read(b.last) // it was read a moment ago
		line := slices.IndexFunc(bytes.Split(data, []byte("\n")), func(line []byte) bool { return !utf8.Valid(line) })
		return fmt.Errorf("%s:%d: not UTF-8 text; save the file as UTF-8", b.last, line+1)
	}
	if strings.Contains(text, "yaml: ") && b.last != "" {
		if data, err := b.fsys.ReadFile(b.last); err == nil {
			if located := manifest.Check(b.fsys.Cache(), b.last, data); located != nil {
				return located
			}
		}
	}
	text = directoryAsFile.ReplaceAllString(text, "")
	text = generatorInput.ReplaceAllString(text, "${1}${3}"+secret.Mask+"${2}")
	text = strings.NewReplacer(buildRoot+"/", "", buildRoot, ".").Replace(text)
	if b.hasEdits() {
		return fmt.Errorf("%s: %s; correct that, here or in the object that declares the app", b.name, text)
	}
	return fmt.Errorf("%s: %s; `kustomize build %s` should say the same", b.name, text, path.Dir(b.file))
}

// generatorInput matches where a generator quotes its literals, or a key, which can be any line of an env file.
var generatorInput = regexp.MustCompile(`literal sources \[.*\]: (invalid literal source ).*(, expected key=value)|(repeats the key ).*`)

// directoryAsFile matches the noise from Kustomize trying each base as a file first.
var directoryAsFile = regexp.MustCompile(
	`accumulating resources: (accumulation err='accumulating resources from '[^']*': ` + errDirectory.Error() + `': )?`)

// stream writes objects as block YAML: Kustomize carries the quotes of JSON into what it patches.
func stream(objects []*unstructured.Unstructured) ([]byte, error) {
	var out bytes.Buffer
	for _, o := range objects {
		data, err := yaml.Marshal(o.Object)
		if err != nil {
			return nil, err
		}
		out.WriteString("---\n")
		out.Write(data)
	}
	return out.Bytes(), nil
}
