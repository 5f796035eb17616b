package kustomize

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/snug-k8s/snug/internal/mute"
	"github.com/snug-k8s/snug/render/internal/manifest"
	"github.com/snug-k8s/snug/render/internal/spec"
)

func (b *build) parseKustomization(file string, data []byte) (*types.Kustomization, error) {
	if err := manifest.Check(b.fsys.Cache(), file, data); err != nil {
		return nil, err
	}
	k := new(types.Kustomization)
	unmarshal := k.Unmarshal
	if file == b.file && b.edits.ByFlux {
		// Flux writes this file anew, without unknown fields, and with numbers quoted where text belongs.
		unmarshal = func(data []byte) error { return yaml.Unmarshal(data, k) }
	}
	if err := unmarshal(data); err != nil {
		return nil, fmt.Errorf("%s: %w; correct the field", file, err)
	}
	return k, nil
}

// prepare returns a kustomization as Kustomize may see it: with the app's edits, and with no URL or chart.
func (b *build) prepare(file string, data []byte) ([]byte, error) {
	k, err := b.parseKustomization(file, data)
	if err != nil {
		return nil, err
	}
	warnings := k.CheckDeprecatedFields()
	k.FixKustomization()
	if len(k.OpenAPI) > 0 && !b.alone {
		return nil, errOwnSchema
	}
	edited := file == b.file && b.hasEdits()
	if edited {
		b.edit(k)
	}
	if !b.alone && mayMerge(k) {
		loadSchema()
	}
	localized, err := b.localize(file, k)
	if err != nil {
		return nil, err
	}
	inflated, err := b.inflate(file, k, b.enter(file, k))
	if err != nil {
		return nil, err
	}
	if err := b.checkKustomization(file, k); err != nil {
		return nil, err
	}
	// Kustomize is about to write a warning straight to os.Stderr. Rewriting the legacy
	// fields instead would change the order in which patches apply, and vars has no exact successor.
	if warnings != nil && len(*warnings) > 0 && b.restore == nil {
		b.restore = mute.Stderr(b.ctx)
	}
	if edited || localized || inflated {
		return encode(k)
	}
	return data, nil
}

func (b *build) hasEdits() bool { return !reflect.DeepEqual(b.edits, &spec.Kustomize{}) }

// A level is a kustomization on the way from the outermost one to the one that Kustomize is reading.
type level struct {
	namespace string   // its own, or else the nearest above it
	pending   []string // the real paths of its entries that are still to be entered
}

// enter records that Kustomize has reached k, and returns the namespace that k's charts inherit.
// Kustomize does not say which kustomization led to k: it is the nearest level that still lists k's directory.
func (b *build) enter(file string, k *types.Kustomization) string {
	next := level{namespace: k.Namespace}
	for ; len(b.levels) > 0; b.levels = b.levels[:len(b.levels)-1] {
		parent := &b.levels[len(b.levels)-1]
		if i := slices.Index(parent.pending, path.Dir(file)); i >= 0 {
			parent.pending = slices.Delete(parent.pending, i, i+1)
			next.namespace = cmp.Or(k.Namespace, parent.namespace)
			break
		}
	}
	for _, entry := range slices.Concat(k.Resources, k.Components, k.Generators, k.Transformers, k.Validators) {
		if resolved, err := b.fsys.Resolve(beside(file, entry)); err == nil {
			next.pending = append(next.pending, resolved)
		}
	}
	b.levels = append(b.levels, next)
	return next.namespace
}

// edit makes the changes that Argo CD or Flux makes to the outermost kustomization.
func (b *build) edit(k *types.Kustomization) {
	e := b.edits
	k.Namespace = cmp.Or(e.Namespace, k.Namespace)
	k.NamePrefix = cmp.Or(e.NamePrefix, k.NamePrefix)
	k.NameSuffix = cmp.Or(e.NameSuffix, k.NameSuffix)
	k.Patches = append(k.Patches, e.Patches...)
	k.Labels = append(k.Labels, e.Labels...)
	for _, component := range e.Components {
		missing := !remoteURL.MatchString(component) && !b.Exists(buildPath(beside(b.file, component)))
		repeated := slices.Contains(k.Components, component) && !e.ByFlux // Flux applies it again
		if !repeated && (!missing || !e.IgnoreMissingComponents) {
			k.Components = append(k.Components, component)
		}
	}
	for _, image := range e.Images {
		same := func(old types.Image) bool { return old.Name == image.Name }
		if i := slices.IndexFunc(k.Images, same); i >= 0 && e.ByFlux {
			image = mergeImage(k.Images[i], image)
		}
		k.Images = put(k.Images, image, same)
	}
	for _, replica := range e.Replicas {
		k.Replicas = put(k.Replicas, replica, func(old types.Replica) bool { return old.Name == replica.Name })
	}
	if k.CommonAnnotations == nil {
		k.CommonAnnotations = map[string]string{}
	}
	maps.Copy(k.CommonAnnotations, e.Annotations)
}

// mergeImage overrides what the second entry sets. A tag and a digest go together.
func mergeImage(image, over types.Image) types.Image {
	image.NewName = cmp.Or(over.NewName, image.NewName)
	if over.NewTag != "" || over.Digest != "" {
		image.NewTag, image.Digest = over.NewTag, over.Digest
	}
	return image
}

// put replaces the item that is the same as the new one, or else appends it.
func put[T any](list []T, item T, same func(T) bool) []T {
	if i := slices.IndexFunc(list, same); i >= 0 {
		list[i] = item
		return list
	}
	return append(list, item)
}
