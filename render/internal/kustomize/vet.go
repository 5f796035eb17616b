package kustomize

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/snug-k8s/snug/render/internal/manifest"
	"github.com/snug-k8s/snug/render/internal/quiet"
)

// ErrRemote marks a kustomization that needs something from outside the repository.
var ErrRemote = errors.New("snug does not fetch remote bases, files or helmCharts yet")

var (
	// remote matches all that Kustomize would download or hand to git.
	remote = regexp.MustCompile(`(?is)^(git::|https?:|[a-z][a-z0-9+.-]*://|[a-z][a-z0-9-]*@.*[/:]|github\.com[/:])`)
	// download matches what it would download where only a file can stand.
	download = regexp.MustCompile(`(?i)^https?:`)
	// secretParts are the parts of a URL that may hold credentials.
	secretParts = regexp.MustCompile(`[^/]*@|\?.*`)
)

// fetch is the one place that is told of a reference to outside the repository.
// Kustomize must never see one: it would run git or download it by itself.
func (b *build) fetch(file, reference string) error {
	return fmt.Errorf("%s needs %s, and %w; keep a copy in the repository", file, secretParts.ReplaceAllString(reference, ""), ErrRemote)
}

func parseKustomization(file string, data []byte) (*types.Kustomization, error) {
	if err := manifest.Check(file, data); err != nil {
		return nil, err
	}
	k := new(types.Kustomization)
	if err := k.Unmarshal(data); err != nil {
		return nil, fmt.Errorf("%s: %w; correct the field", file, err)
	}
	return k, nil
}

func (b *build) vetKustomization(file string, data []byte) error {
	k, err := parseKustomization(file, data)
	if err != nil {
		return err
	}
	// Kustomize is about to write a warning straight to os.Stderr. Rewriting the
	// legacy fields instead would change the order in which patches apply.
	if warnings := k.CheckDeprecatedFields(); warnings != nil && len(*warnings) > 0 && b.restore == nil {
		b.restore = quiet.Stderr()
	}
	k.FixKustomization()
	if len(k.HelmCharts) > 0 {
		return b.fetch(file, "the chart "+k.HelmCharts[0].Name)
	}
	if len(k.OpenAPI) > 0 && !b.alone {
		return errOwnSchema
	}
	plugins := slices.Concat(k.Generators, k.Transformers, k.Validators)
	for _, entry := range slices.Concat(k.Resources, k.Components, plugins) {
		if remote.MatchString(entry) {
			return b.fetch(file, entry)
		}
	}
	for _, entry := range slices.Concat(filesAndPatches(k), plugins) {
		if err := b.vetEntry(file, entry); err != nil {
			return err
		}
	}
	for _, entry := range plugins {
		if err := b.vetPlugins(file, entry); err != nil {
			return err
		}
	}
	return nil
}

// vetEntry vets a field that holds the name of a file, or YAML.
func (b *build) vetEntry(file, entry string) error {
	if download.MatchString(entry) {
		return b.fetch(file, entry)
	}
	if err := manifest.CheckAliases([]byte(entry)); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	return nil
}

func filesAndPatches(k *types.Kustomization) []string {
	entries := slices.Concat(k.Crds, k.Configurations, []string{k.OpenAPI["path"]})
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) {
		entries = append(entries, patch.Path, patch.Patch)
	}
	for _, patch := range k.PatchesStrategicMerge {
		entries = append(entries, string(patch))
	}
	for _, replacement := range k.Replacements {
		entries = append(entries, replacement.Path)
	}
	var sources []string
	for _, generator := range k.ConfigMapGenerator {
		sources = slices.Concat(sources, generator.FileSources, generator.EnvSources)
	}
	for _, generator := range k.SecretGenerator {
		sources = slices.Concat(sources, generator.FileSources, generator.EnvSources)
	}
	return append(entries, withoutKeys(sources)...)
}

// withoutKeys adds to a generator's sources the paths in those that read key=path.
func withoutKeys(sources []string) []string {
	for _, source := range sources {
		if _, name, ok := strings.Cut(source, "="); ok {
			sources = append(sources, name)
		}
	}
	return sources
}

// beside returns the path that an entry of a kustomization file names.
func beside(file, entry string) string {
	if path.IsAbs(entry) {
		return unmounted(entry)
	}
	return path.Join(path.Dir(file), entry)
}
