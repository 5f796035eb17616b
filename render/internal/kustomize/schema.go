package kustomize

import (
	"errors"
	"sync"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/openapi"
)

var (
	// schemaUse guards Kustomize's process-wide OpenAPI schema. Builds share the
	// built-in one; a build that brings its own runs alone, and cleans up.
	schemaUse sync.RWMutex
	// schemaLoaded says that the built-in one has been parsed.
	schemaLoaded bool
)

var errOwnSchema = errors.New("the build brings its own OpenAPI schema")

// holdSchema lasts until release is called.
func holdSchema(alone bool) (release func()) {
	if !alone {
		schemaUse.RLock()
		return schemaUse.RUnlock
	}
	schemaUse.Lock()
	openapi.ResetOpenAPI()
	schemaLoaded = false
	return func() {
		openapi.ResetOpenAPI()
		schemaUse.Unlock()
	}
}

// mayMerge reports whether a kustomization can lead to a strategic merge, which is the only use of the schema.
func mayMerge(k *types.Kustomization) bool {
	return len(k.Patches)+len(k.PatchesStrategicMerge)+len(k.PatchesJson6902)+
		len(k.Generators)+len(k.Transformers)+len(k.Validators)+len(k.HelmCharts) > 0
}

// loadSchema is for a build that shares the schema. Parsing it takes as long as dozens of simple builds.
// Kustomize would do so on demand, but would write it while other builds read it.
func loadSchema() {
	for !schemaLoaded { // A build with its own may come between the two locks.
		schemaUse.RUnlock()
		schemaUse.Lock()
		openapi.Schema()
		schemaLoaded = true
		schemaUse.Unlock()
		schemaUse.RLock()
	}
}
