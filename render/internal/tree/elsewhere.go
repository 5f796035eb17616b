package tree

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/snug-k8s/snug/render/internal/note"
	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/repofs"
	"github.com/snug-k8s/snug/render/internal/source"
	"github.com/snug-k8s/snug/render/internal/spec"
)

func inDeclaring(src spec.Source) bool {
	return src.Remote != nil && src.Remote.Kind == spec.RemoteDeclaring
}

// markElsewhere sets [spec.App.Elsewhere] on a declared app.
func (t *traversal) markElsewhere(n *Node) {
	onlyLeadsThere := n.Hold.Code == note.OtherRepository && slices.ContainsFunc(n.Sources, inDeclaring)
	if len(n.Sources) == 0 {
		isDeclaring := func(url string) bool { return t.config.Env.FindDeclaring(url, "") != nil }
		onlyLeadsThere = slices.ContainsFunc(textsIn(n, "repoURL"), isDeclaring)
	}
	n.Elsewhere = (n.Parent.Elsewhere || onlyLeadsThere) && !t.pointsHere(n)
	if n.Elsewhere {
		n.Hold = note.Note{} // the apps that it declares would inherit it, and those may be here
	}
}

// pointsHere reports whether an app is made from any file of this repository, other than through its parent.
func (t *traversal) pointsHere(n *Node) bool {
	if len(n.Sources) == 0 {
		return t.mayPointHere(n)
	}
	isHere := func(src spec.Source) bool { return isLocal(src) || len(source.OverridesOf(src).ValuesFiles) > 0 }
	suppliedHere := len(n.Inputs) > 0 && slices.ContainsFunc(n.Suppliers, func(supplier *Node) bool { return !supplier.Elsewhere })
	return slices.ContainsFunc(n.Sources, isHere) || suppliedHere || len(n.Via) > 0
}

// mayPointHere is for a declaration that could not be translated. It is true unless that names only other repositories.
func (t *traversal) mayPointHere(n *Node) bool {
	mayBeHere := func(url string) bool {
		return strings.Contains(url, "{{") || t.config.Env.FindDeclaring(url, "") == nil && t.config.Env.IsSelf(url, "")
	}
	if urls := textsIn(n, "repoURL"); len(urls) > 0 {
		return slices.ContainsFunc(urls, mayBeHere)
	}
	return !slices.ContainsFunc(textsIn(n, "kind"), func(kind string) bool { return kind == "HelmRepository" || kind == "OCIRepository" })
}

// textsIn returns the values of a key, at any depth of the spec that declares an app.
func textsIn(n *Node, key string) []string {
	var texts []string
	object.Walk(nil, n.Declaration().Object["spec"], func(at object.Path, value any) bool {
		if len(at) > 0 && at[len(at)-1].Key == key {
			texts = append(texts, object.Text(value))
		}
		return true
	})
	return texts
}

// isThirdParty reports whether an app has nothing in this repository or a declaring one, and so is not worth a download.
func (n *Node) isThirdParty() bool {
	return n.Elsewhere && !slices.ContainsFunc(n.Sources, inDeclaring)
}

// repeatsEntryPoint reports whether an entry point has declared the same app from the same directory.
// That happens where the two repositories deploy each other.
func (t *traversal) repeatsEntryPoint(parent *Node, app spec.App) bool {
	if !slices.ContainsFunc(parent.Sources, inDeclaring) {
		return false
	}
	src := parent.Sources[0]
	key := repetition{src.Path, app.Declared.Kind, app.Name, app.Cluster, app.Destination, fingerprint(app)}
	if parent.EntryPoint {
		t.entered[key] = true
	}
	return parent.Parent != nil && t.entered[key]
}

type repetition struct {
	dir, kind                  string
	name, cluster, destination string
	spec                       specHash
}

// Declaring returns the other repository whose objects declare the app or its ancestors, or nil.
func (n *Node) Declaring() *spec.Remote {
	for above := n.Parent; above != nil; above = above.Parent {
		if i := slices.IndexFunc(above.Sources, inDeclaring); i >= 0 && above.Elsewhere {
			return above.Sources[i].Remote
		}
	}
	return nil
}

// ValuesElsewhere returns the texts of the values, patches and variables that the app may have from [Node.Declaring].
func (n *Node) ValuesElsewhere(files *repofs.FS) [][]byte {
	if n.Declaring() == nil {
		return nil
	}
	var texts [][]byte
	for _, src := range n.Sources {
		for _, layer := range src.Helm().Values {
			switch {
			case layer.Set != nil:
				text, _ := json.Marshal(map[string]string{layer.Set.Name: layer.Set.Value}) // plain data always encodes
				texts = append(texts, text)
			case repofs.IsMounted(layer.File):
				text, _ := files.ReadFile(layer.File) // the render has reported it
				texts = append(texts, text)
			default:
				texts = append(texts, []byte(layer.Inline))
			}
		}
		for _, k := range append(slices.Clone(src.Helm().PostRender), *src.Kustomize()) {
			for _, patch := range k.Patches {
				texts = append(texts, []byte(patch.Patch))
			}
		}
		if src.Substitute != nil {
			text, _ := json.Marshal(src.Substitute.Vars) // likewise
			texts = append(texts, text)
		}
	}
	return texts
}
