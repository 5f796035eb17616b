package kustomize

import (
	"testing"

	"sigs.k8s.io/kustomize/kyaml/openapi"

	"github.com/snug-k8s/snug/internal/test/expect"
)

// Kustomize must never be the one to load the schema, as other builds may be reading it.
func TestTheSchemaIsLoadedOnlyBeforeAMerge(t *testing.T) {
	const (
		head    = "apiVersion: apps/v1, kind: Deployment, metadata: {name: a}"
		patch   = "{" + head + ", spec: {replicas: 2}}"
		patcher = "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, path: patch.yaml}"
		plain   = `namespace: shop
namePrefix: x-
labels: [{pairs: {a: b}, includeSelectors: true}]
commonAnnotations: {a: b}
images: [{name: app, newTag: v2}]
replicas: [{name: a, count: 3}]
configMapGenerator: [{name: c, literals: [a=b]}]
secretGenerator: [{name: s, literals: [a=b]}]
buildMetadata: [originAnnotations, managedByLabel]
replacements: [{source: {kind: ConfigMap}, targets: [{select: {kind: Thing}, fieldPaths: [spec.containers.0.name]}]}]`
	)
	files := map[string]string{
		"app/a.yaml":                  "{" + head + ", spec: {template: {spec: {containers: [{name: a, image: app}]}}}}",
		"app/patch.yaml":              patch,
		"app/patcher.yaml":            patcher,
		"app/part/kustomization.yaml": "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, patches: [{path: ../patch.yaml}]}",
	}
	forget := func() { holdSchema(true)() }
	defer forget()
	for fields, want := range map[string]bool{
		plain: false, "patches: [{path: patch.yaml}]": true, "patchesStrategicMerge: [patch.yaml]": true,
		"transformers: [patcher.yaml]": true, "components: [part]": true,
	} {
		forget()
		_, err := overlay(t, "resources: [../base, a.yaml]\n"+fields, files)
		expect.NoError(t, err)
		openapi.SuppressBuiltInSchemaUse() // so that looking does not load it
		_, parsed := openapi.Schema().Definitions["io.k8s.api.apps.v1.Deployment"]
		if parsed != want || schemaLoaded != want {
			t.Errorf("%s: parsed %v, by snug %v, want %v", fields, parsed, schemaLoaded, want)
		}
	}
}
