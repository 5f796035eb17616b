// Package source renders any source, with the tool that fits and within limits.
package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/snug-k8s/snug/render/internal/helm"
	"github.com/snug-k8s/snug/render/internal/kustomize"
	"github.com/snug-k8s/snug/render/internal/manifest"
	"github.com/snug-k8s/snug/render/internal/repofs"
	"github.com/snug-k8s/snug/render/internal/spec"
	"github.com/snug-k8s/snug/render/internal/substitute"
)

const (
	// timeout is what Argo CD's controller allows its repository server.
	timeout = 60 * time.Second
	// maxObjects is far above the few thousand of a whole cluster in one app.
	maxObjects = 50_000
)

var errTimeout = errors.New("not rendered after 60 s; split the app, or look for a loop in its templates")

// Detect fills in Helm, Kustomize or Directory from the files at src.Path, unless
// one is set. As in Argo CD, a kustomization file wins over a Chart.yaml.
func Detect(fsys *repofs.FS, src spec.Source) spec.Source {
	if src.Helm != nil || src.Kustomize != nil || src.Directory != nil {
		return src
	}
	if _, ok := kustomize.File(fsys, src.Path); ok {
		src.Kustomize = &spec.Kustomize{}
	} else if _, err := fsys.Stat(path.Join(src.Path, "Chart.yaml")); err == nil {
		src.Helm = &spec.Helm{}
	} else {
		src.Directory = &spec.Directory{}
	}
	return src
}

// Render returns the objects of a source, which the caller owns. It is safe for
// concurrent use. The libraries cannot be interrupted, so a render that is given
// up may go on in the background.
func Render(ctx context.Context, fsys *repofs.FS, src spec.Source) ([]*unstructured.Unstructured, error) {
	src.Path = path.Clean(src.Path)
	if _, err := fsys.Stat(src.Path); src.Remote == nil && errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; correct the app's path", err)
	}
	return guard(ctx, src.Path, func(ctx context.Context) ([]*unstructured.Unstructured, error) {
		objects, err := build(ctx, fsys, Detect(fsys, src))
		if err != nil {
			return nil, err
		}
		if objects, err = substitute.Apply(objects, src.Substitute); err != nil {
			return nil, fmt.Errorf("%s: %w", src.Path, err)
		}
		return objects, nil
	})
}

func build(ctx context.Context, fsys *repofs.FS, src spec.Source) ([]*unstructured.Unstructured, error) {
	switch {
	case src.Helm != nil:
		return release(ctx, fsys, src)
	case src.Kustomize != nil:
		return kustomize.Render(ctx, fsys, src)
	default:
		return manifest.Render(ctx, fsys, src)
	}
}

func release(ctx context.Context, fsys *repofs.FS, src spec.Source) ([]*unstructured.Unstructured, error) {
	objects, err := helm.Render(ctx, fsys, src)
	for _, edits := range src.Helm.PostRender {
		if err != nil {
			break
		}
		objects, err = kustomize.PostRender(ctx, objects, edits)
	}
	return objects, err
}

func guard(ctx context.Context, name string, render func(context.Context) ([]*unstructured.Unstructured, error)) ([]*unstructured.Unstructured, error) {
	if err := ctx.Err(); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, errTimeout)
	defer cancel()
	var objects []*unstructured.Unstructured
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("%s: the renderer failed (%v); check the app with helm or kustomize itself", name, cause)
			}
			done <- err
		}()
		objects, err = render(ctx)
	}()
	var err error
	select {
	case <-ctx.Done():
	case err = <-done:
	}
	switch {
	case ctx.Err() != nil:
		return nil, fmt.Errorf("%s: %w", name, context.Cause(ctx))
	case err != nil:
		return nil, err
	case len(objects) > maxObjects:
		return nil, fmt.Errorf("%s renders more than %d objects; split the app", name, maxObjects)
	}
	return objects, nil
}
