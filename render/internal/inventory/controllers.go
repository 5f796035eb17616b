package inventory

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/snug-k8s/snug/render/internal/cluster"
	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/source"
	"github.com/snug-k8s/snug/render/internal/spec"
	"github.com/snug-k8s/snug/render/internal/tree"
)

var (
	// strictController is the kustomize-controller of the first Flux with [cluster.StrictSubstitution].
	strictController = cluster.Since{1, 9, 0}
	// patternsChart is the first argo-cd chart that installs an Argo CD with [cluster.ValueFilePatterns].
	patternsChart = cluster.Since{9, 5, 12}

	strictGate = regexp.MustCompile(`StrictPostBuildSubstitutions=(\w+)`)
	imageName  = regexp.MustCompile(`^(?:.*/)?([^/:@]+)(?::([^/@]+))?(?:@.*)?$`)
	installURL = regexp.MustCompile(`[/:](argoproj/argo-cd|fluxcd/flux2)(?:\.git)?(?:/(?:.*/)?(v\d+\.\d+\.\d+[^/]*)/|/|$)`)
	setsTag    = regexp.MustCompile(`(?i)tag"?:|\.tag"`)
)

// controllersIn returns the Argo CD and Flux that an app installs.
func (inv *Inventory) controllersIn(n *tree.Node) []cluster.Finding {
	var found []cluster.Finding
	for _, o := range n.Objects() {
		if f := controllerOf(o); f.Feature != nil {
			found = append(found, withGate(f, o))
		}
	}
	if len(n.Objects()) > 0 || n.Excluded {
		return found
	}
	// It did not render, perhaps for want of a download. Its URLs still tell, unless it changes what they install.
	remotes := slices.Clone(n.Remotes)
	for _, src := range n.Sources {
		if src.Remote != nil {
			remotes = append(remotes, *src.Remote)
		}
	}
	for _, remote := range remotes {
		if f := controllerAt(remote); f.Feature != nil {
			if inv.mayChangeController(n) {
				f.Has = cluster.Unknown
			}
			found = append(found, f)
		}
	}
	return found
}

// controllerOf recognises the Deployment that renders manifests, or the resource of which an operator makes it.
func controllerOf(o *unstructured.Unstructured) cluster.Finding {
	released := func(feature *cluster.Feature, version string) cluster.Finding {
		return cluster.Finding{Feature: feature, Has: feature.Release.In(version)}
	}
	switch o.GetKind() {
	case "FluxInstance":
		return released(cluster.StrictSubstitution, object.Keys("spec", "distribution", "version").Text(o.Object))
	case "ArgoCD":
		return released(cluster.ValueFilePatterns, object.Keys("spec", "version").Text(o.Object))
	case "Deployment":
	default:
		return cluster.Finding{}
	}
	for _, container := range object.Keys("spec", "template", "spec", "containers").List(o.Object) {
		image := imageName.FindStringSubmatch(object.Keys("image").Text(container))
		var f cluster.Finding
		switch {
		case image == nil:
			continue
		case strings.HasSuffix(image[1], "kustomize-controller"):
			f = cluster.Finding{Feature: cluster.StrictSubstitution, Has: strictController.In(image[2])}
		case image[1] == "argocd" && strings.Contains(o.GetName(), "repo-server"):
			f = released(cluster.ValueFilePatterns, image[2])
		default:
			continue
		}
		if f.Has == cluster.Unknown { // as for an image that is pinned by its digest alone
			f = released(f.Feature, object.Metadata(o, "labels")["app.kubernetes.io/version"])
		}
		return f
	}
	return cluster.Finding{}
}

// withGate applies the last feature gate in a controller's arguments, or in a FluxInstance's patches.
func withGate(f cluster.Finding, o *unstructured.Unstructured) cluster.Finding {
	text, _ := json.Marshal(o.Object["spec"]) // decoded values always encode
	for _, gate := range strictGate.FindAllSubmatch(text, -1) {
		f.Gated, f.Has = true, cluster.No
		if on, _ := strconv.ParseBool(string(gate[1])); on { // the controller does not start on any other word
			f.Has = cluster.Yes
		}
	}
	return f
}

// controllerAt recognises the install manifests of Argo CD and Flux, and Argo CD's chart.
func controllerAt(remote spec.Remote) cluster.Finding {
	if remote.Chart == "argo-cd" || remote.Kind == spec.RemoteOCI && path.Base(remote.URL) == "argo-cd" {
		if !strings.Contains(remote.URL, "argoproj") { // other publishers count their own way
			return cluster.Finding{Feature: cluster.ValueFilePatterns}
		}
		return cluster.Finding{Feature: cluster.ValueFilePatterns, Has: patternsChart.In(remote.Version)}
	}
	match := installURL.FindStringSubmatch(remote.URL)
	if match == nil {
		return cluster.Finding{}
	}
	feature := cluster.ValueFilePatterns
	if match[1] == "fluxcd/flux2" {
		feature = cluster.StrictSubstitution
	}
	return cluster.Finding{Feature: feature, Has: feature.Release.In(match[2] + remote.Version)}
}

// mayChangeController reports whether an app's own files or options set an image's tag or the feature gate.
func (inv *Inventory) mayChangeController(n *tree.Node) bool {
	files := slices.Clone(n.Reads)
	for _, src := range n.Sources {
		files = append(files, source.OverridesOf(src).ValuesFiles...)
	}
	options, _ := json.Marshal(n.Sources) // plain data always encodes
	texts := []string{strings.ReplaceAll(string(options), `\"`, `"`)}
	for _, file := range files {
		data, _ := inv.Files.ReadFile(file) // a missing file sets nothing
		texts = append(texts, string(data))
	}
	return slices.ContainsFunc(texts, func(text string) bool { return setsTag.MatchString(text) || strictGate.MatchString(text) })
}
