package heaps

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/snug-k8s/snug/internal/heap"
	"github.com/snug-k8s/snug/internal/podspec"
	"github.com/snug-k8s/snug/render/internal/draft"
	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/yamledit"
)

// This file overrides a variable from envFrom by one in the container's env, for a ConfigMap that must stay as it is.

// A newVariable is an item that is still to be added to a container's env.
type newVariable struct {
	draft.Site // the list in a document, or the item's value in a new patch
	name       string
}

// ID implements [draft.Site].
func (v newVariable) ID() string { return v.Site.ID() + "\x00" + v.name }

// Put adds the variable.
func (v newVariable) Put(d *draft.Draft, value draft.Literal) {
	list, inDocument := v.Site.(draft.YAMLSite)
	if !inDocument {
		v.Site.Put(d, value)
		return
	}
	item := yamledit.Map(
		yamledit.Pair{Key: "name", Value: yamledit.String(v.name)}, yamledit.Pair{Key: "value", Value: yamledit.String(value.Text)})
	d.Edit(list.Name, yamledit.Edit{Path: list.InFile(), Value: item, Append: true}, true)
}

// fromEnvFrom returns the texts of the variables that hold a size and that an item of env could replace with no other effect.
// It returns none if a Secret in envFrom may replace them already.
func fromEnvFrom(spec corev1.Container, c podspec.Container, sizes heap.Sizes) map[string]string {
	isConfigMap := func(from corev1.EnvFromSource) bool { return from.ConfigMapRef != nil }
	first := slices.IndexFunc(spec.EnvFrom, isConfigMap)
	if first < 0 || slices.ContainsFunc(spec.EnvFrom[first:], func(from corev1.EnvFromSource) bool { return !isConfigMap(from) }) {
		return nil
	}
	texts := map[string]string{}
	for _, s := range sizes {
		mentions := func(v corev1.EnvVar) bool { return v.Name == s.Holder || strings.Contains(v.Value, "$("+s.Holder+")") }
		// The kubelet expands references in env, and not in envFrom.
		if v, isVariable := c.Env[s.Holder]; isVariable && !strings.Contains(v.Text, "$") && !slices.ContainsFunc(spec.Env, mentions) {
			texts[s.Holder] = v.Text
		}
	}
	return texts
}

func (n *need) env() object.Path { return n.Block[:len(n.Block)-1].Key("env") }

// newVariables returns, best first, the sets of carriers that would give the container variables of its own.
func (s *search) newVariables(n *need) (sets [][]*carrier) {
	texts := s.before[n.Ref].fromEnvFrom
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		if !s.mayRestate(n.Node, texts[name]) {
			continue
		}
		value := n.env().Item(len(n.env().List(n.DefinedIn.Object)), name).Key("value")
		var sites []draft.Site
		for _, site := range s.placer.Manifests.Sites(n.Node, n.DefinedIn, n.env()) {
			if patch, ok := site.(draft.PatchSite); ok {
				if patch.Path = value; !patch.MovesVariable() {
					continue
				}
				site = patch
			}
			sites = append(sites, newVariable{site, name})
		}
		sets = n.addCarriers(sets, sites, name, texts[name])
	}
	return sets
}

// addedVariables returns the names of those that the need's writes add.
func (n *need) addedVariables() (names []string) {
	for at := range n.writes {
		if v, ok := at.site.(newVariable); ok {
			names = append(names, v.name)
		}
	}
	return names
}
