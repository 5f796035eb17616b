package source

import (
	"context"
	"fmt"
	"path"
	"path/filepath"

	"github.com/snug-k8s/snug/render/internal/kustomize"
	"github.com/snug-k8s/snug/render/internal/repofs"
	"github.com/snug-k8s/snug/render/internal/spec"
)

// Detect fills in Helm, Kustomize or Directory from the files at src.Path, unless
// one is set. As in Argo CD, a kustomization file wins over a Chart.yaml. A
// remote source is left to [DetectRemote].
func Detect(fsys *repofs.FS, src spec.Source) spec.Source {
	if src.Remote != nil || hasType(src) {
		return src
	}
	return detectAt(fsys, src, src.Path)
}

// DetectRemote is [Detect] for any source. It fetches a remote one whose type is not set.
func DetectRemote(ctx context.Context, fsys *repofs.FS, src spec.Source) (spec.Source, error) {
	if hasType(src) {
		return src, nil
	}
	dir, err := locate(ctx, fsys, src)
	if err != nil {
		return src, err
	}
	return detectAt(fsys, src, dir), nil
}

func hasType(src spec.Source) bool {
	return src.Helm != nil || src.Kustomize != nil || src.Directory != nil
}

func detectAt(fsys *repofs.FS, src spec.Source, dir string) spec.Source {
	if _, ok := kustomize.File(fsys, dir); ok {
		src.Kustomize = &spec.Kustomize{}
	} else if _, err := fsys.Stat(path.Join(dir, "Chart.yaml")); err == nil {
		src.Helm = &spec.Helm{}
	} else {
		src.Directory = &spec.Directory{}
	}
	return src
}

// locate returns the path at which a source's files can be read.
func locate(ctx context.Context, fsys *repofs.FS, src spec.Source) (string, error) {
	if src.Remote == nil {
		return src.Path, nil
	}
	if !filepath.IsLocal(path.Clean(src.Path)) {
		return "", fmt.Errorf("%s in %s %w", src.Path, src.Remote, repofs.ErrOutside)
	}
	root, err := fsys.Mount(ctx, *src.Remote)
	if err != nil {
		return "", err
	}
	dir := path.Join(root, src.Path)
	if _, err := fsys.Stat(dir); err != nil {
		return "", fmt.Errorf("%w; correct the app's path", err)
	}
	return dir, nil
}
