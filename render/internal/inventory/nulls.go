package inventory

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/snug-k8s/snug/render/internal/argocd"
	"github.com/snug-k8s/snug/render/internal/flux"
	"github.com/snug-k8s/snug/render/internal/note"
	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/repofs"
	"github.com/snug-k8s/snug/render/internal/spec"
	"github.com/snug-k8s/snug/render/internal/tree"
)

// fluxApps is [flux.Apps], for a HelmRelease that may have lost the nulls in its values on the way to the cluster.
func fluxApps(files *repofs.FS, env spec.Env, o *unstructured.Unstructured) []spec.App {
	if o.GetKind() == "HelmRelease" {
		o = argocd.Stored(env.Parent, o)
	}
	return flux.Apps(files, env, o)
}

// DependsOnNulls reports whether the container's size, in one render of its app, depends on nulls that the cluster may not have.
func (c *Container) DependsOnNulls(result *tree.Result) bool {
	if result.IfNullsKept == nil {
		return false
	}
	dropped, kept := View(object.Index(result.Objects())), View(object.Index(result.IfNullsKept))
	return slices.ContainsFunc(c.Fields, func(f *ResourceField) bool { return kept[f.Object] != nil && kept.Read(f) != dropped.Read(f) })
}

func nullsHold(n *tree.Node) *note.Note {
	return new(note.New(note.UnknownValues, "its size depends on a null in %s, which client-side apply drops and server-side apply keeps, "+
		"and Git does not say how that is applied; move the null to a values file, or remove it", n.Declared))
}
