package kustomize

import (
	"bytes"
	"context"
	"embed"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/snug-k8s/snug/render/internal/repofs"
	"github.com/snug-k8s/snug/render/internal/spec"
)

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
	return build{ctx: ctx, fsys: fsys, file: "kustomization.yaml", name: "postRenderers", edits: &edits}.objects()
}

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
