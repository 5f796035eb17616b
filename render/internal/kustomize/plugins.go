package kustomize

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
)

// loadedFields are the fields of built-in plugins that name a file or hold YAML.
var loadedFields = []string{"path", "paths", "files", "env", "envs", "targetFilePath", "patch", "patches", "jsonOp"}

// vetPlugins vets one entry of generators, transformers or validators: YAML, a
// file or a directory. Kustomize reports the entries that are none of these.
func (b *build) vetPlugins(file, entry string) error {
	factory := resmap.NewFactory(provider.NewDefaultDepProvider().GetResourceFactory())
	configs, err := factory.NewResMapFromBytes([]byte(entry))
	if err == nil {
		return b.vetConfigs(file, configs)
	}
	return b.vetPluginPath(factory, beside(file, entry), nil)
}

func (b *build) vetPluginPath(factory *resmap.Factory, name string, open []string) error {
	name, err := b.fsys.Resolve(name)
	if err != nil {
		return fmt.Errorf("%s: %w; correct the path in the kustomization that names it", b.file, err)
	}
	file, isDir := File(b.fsys, name)
	if !isDir {
		file = name
	}
	if slices.Contains(open, file) {
		return fmt.Errorf("%s includes itself; remove the cycle", file)
	}
	data, err := b.fsys.ReadFile(file)
	if err != nil {
		return fmt.Errorf("%s: %w", b.file, err)
	}
	if err := b.vet(file, data); err != nil {
		return err
	}
	if !isDir {
		configs, err := factory.NewResMapFromBytes(data)
		if err != nil {
			return fmt.Errorf("%s: %w; correct the plugin's configuration", file, err)
		}
		return b.vetConfigs(file, configs)
	}
	k, err := parseKustomization(file, data)
	if err != nil {
		return err
	}
	// A patch could put a URL into a configuration after it was vetted.
	plain := types.Kustomization{TypeMeta: k.TypeMeta, MetaData: k.MetaData, Resources: k.Resources}
	if !reflect.DeepEqual(*k, plain) {
		return fmt.Errorf("%s: snug reads only `resources` in a directory of generators or transformers; write their configurations out in full", file)
	}
	for _, entry := range k.Resources {
		if err := b.vetPluginPath(factory, beside(file, entry), append(open, file)); err != nil {
			return err
		}
	}
	return nil
}

func (b *build) vetConfigs(file string, configs resmap.ResMap) error {
	for _, config := range configs.Resources() {
		if config.GetApiVersion() != konfig.BuiltinPluginApiVersion {
			return fmt.Errorf("%s: %s is a plugin, and snug runs no code from a repository; commit its output, or leave this app out", file, config.GetKind())
		}
		if config.GetKind() == "HelmChartInflationGenerator" {
			return b.fetch(file, "the chart of "+config.GetName())
		}
		fields, err := config.Map()
		if err != nil {
			return fmt.Errorf("%s: %w; correct the plugin's configuration", file, err)
		}
		for _, entry := range withoutKeys(loadedEntries(fields, false)) {
			if err := b.vetEntry(file, entry); err != nil {
				return err
			}
		}
	}
	return nil
}

// loadedEntries returns the strings that stand in loadedFields, in any case and at any depth.
func loadedEntries(value any, loaded bool) []string {
	var entries []string
	switch value := value.(type) {
	case string:
		if loaded {
			return []string{value}
		}
	case []any:
		for _, item := range value {
			entries = append(entries, loadedEntries(item, loaded)...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			loaded := slices.ContainsFunc(loadedFields, func(field string) bool { return strings.EqualFold(field, key) })
			entries = append(entries, loadedEntries(value[key], loaded)...)
		}
	}
	return entries
}
