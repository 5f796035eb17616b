package manifest

import (
	"bytes"
	"context"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/snug-k8s/snug/render/internal/repofs"
	"github.com/snug-k8s/snug/render/internal/spec"
)

// Render returns the objects in a directory of manifests, or in one file. It
// skips dot files and files that are no manifests. As in Argo CD, links to
// directories are not followed.
func Render(ctx context.Context, fsys *repofs.FS, src spec.Source) ([]*unstructured.Unstructured, error) {
	info, err := fsys.Stat(src.Path)
	if err != nil {
		return nil, err
	}
	files := []string{src.Path}
	if info.IsDir() {
		if files, err = list(fsys, src.Path, src.Directory != nil && src.Directory.Recurse); err != nil {
			return nil, err
		}
	}
	var objects []*unstructured.Unstructured
	for _, file := range files {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		data, err := fsys.ReadFile(file)
		if err != nil {
			return nil, err
		}
		if !IsManifest(data) || bytes.Contains(data, []byte("+argocd:skip-file-rendering")) {
			continue
		}
		found, err := Parse(file, data)
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return slices.DeleteFunc(objects, func(o *unstructured.Unstructured) bool {
		return strings.HasPrefix(o.GetAPIVersion(), "kustomize.config.k8s.io/")
	}), nil
}

func list(fsys *repofs.FS, dir string, recurse bool) ([]string, error) {
	entries, err := fsys.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		switch ext := path.Ext(name); {
		case strings.HasPrefix(entry.Name(), "."), entry.IsDir() && !recurse:
		case entry.IsDir():
			below, err := list(fsys, name, recurse)
			if err != nil {
				return nil, err
			}
			files = append(files, below...)
		case ext == ".yaml", ext == ".yml", ext == ".json":
			files = append(files, name)
		}
	}
	return files, nil
}
