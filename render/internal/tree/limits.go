package tree

import (
	"context"
	"fmt"
	"time"

	"github.com/snug-k8s/snug/internal/supervise"
	"github.com/snug-k8s/snug/render/internal/helm"
	"github.com/snug-k8s/snug/render/internal/manifest"
	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/repofs"
	"github.com/snug-k8s/snug/render/internal/source"
	"github.com/snug-k8s/snug/render/internal/spec"
)

// Measured estimates of memory, in bytes. The supervisor uses them only to rank apps.
const (
	fileValueWeight = 1500 // in the editor's syntax tree, and in that of an edited copy
	mapWeight       = 350
	valueWeight     = 32
)

// watch holds a render to its limits until stop is called. Without a supervising process, it can only watch the heap.
func (r *Renderer) watch(ctx context.Context, app spec.App, trial bool) (stop func()) {
	switch {
	case supervise.Supervised(ctx):
		return supervise.Begin(ctx, app.ID, trial)
	case r.config.Runaway != nil:
		return watchHeap(app, r.config.Runaway)
	}
	return func() {}
}

// runTemplates is [spec.Env.Run] for one declaration.
func (t *traversal) runTemplates(ctx context.Context, d *declaration, templates func()) error {
	key := object.KeyOf(d.object())
	id := fmt.Sprintf("%s/%s/%s (%s)", d.parent.ID, key.Namespace, key.Name, key.Kind)
	app := spec.App{Name: key.Name, ID: id, Path: d.parent.Path}
	if err := supervise.Failed(ctx, app.ID); err != nil {
		return err
	}
	defer t.watch(ctx, app, t.isTrial())()
	templates()
	return nil
}

// chartFiles returns the files that loading an app's charts reads. It is for an app that passed a limit, and so is not
// rendered again. Without them, an edit for another app could go into a chart that this one depends on.
func chartFiles(ctx context.Context, files *repofs.FS, app spec.App) []string {
	id := app.ID + " (loading its charts)"
	if supervise.Failed(ctx, id) != nil {
		return nil
	}
	defer supervise.Begin(ctx, id, false)()
	tracked := files.Track()
	for _, src := range app.Sources {
		if source.OverridesOf(src).Chart != "" {
			_, _ = helm.Inspect(tracked, src) // the app has its error
		}
	}
	return tracked.Reads()
}

// weigh tells a supervisor what an app's objects take, and what its files will once they are traced and edited.
func weigh(ctx context.Context, files *repofs.FS, app spec.App, result *Result, trial bool) {
	if !supervise.Supervised(ctx) {
		return
	}
	var weight int64
	for _, o := range result.Objects() {
		weight += weightOf(o.Object)
	}
	if !trial { // a trial has nearly the same files
		for _, file := range result.Reads {
			data, _ := files.ReadFile(file) // the render has read it
			weight += int64(len(data)) + fileValueWeight*int64(manifest.CountValues(data))
		}
	}
	supervise.ExpectMemory(ctx, app.ID, weight)
}

func weightOf(value any) int64 {
	weight := int64(valueWeight)
	switch value := value.(type) {
	case string:
		weight += int64(len(value))
	case []any:
		for _, item := range value {
			weight += weightOf(item)
		}
	case map[string]any:
		weight += mapWeight
		for key, item := range value {
			weight += int64(len(key)) + weightOf(item)
		}
	}
	return weight
}

const (
	// maxGrowth is how much the heap may grow during one render.
	maxGrowth = supervise.MemoryLimit
	// heapCheck is longer than almost every render, which therefore pays nothing.
	heapCheck = 100 * time.Millisecond
)

// watchHeap calls runaway if the heap grows past the limit before stop is called.
func watchHeap(app spec.App, runaway func(error)) (stop func()) {
	done := make(chan struct{})
	timer := time.AfterFunc(heapCheck, func() {
		start := supervise.LiveHeap()
		tick := time.Tick(heapCheck)
		for {
			select {
			case <-done:
				return
			case <-tick:
			}
			if supervise.LiveHeap() > start+maxGrowth {
				runaway(fmt.Errorf("rendering app %s (%s) takes more than %d GiB of memory: "+
					"look for a loop or a value that keeps growing", app.Name, app.Path, maxGrowth>>30))
				return
			}
		}
	})
	return func() {
		timer.Stop()
		close(done)
	}
}
