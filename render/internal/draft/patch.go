package draft

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/yamledit"
)

// A PatchList is a list of Kustomize patches, in a kustomization or in the object that declares an app.
type PatchList struct {
	Name string // the file
	Path yamledit.Path
}

// A PatchTarget is the object that a new patch applies to.
type PatchTarget struct {
	Object          *unstructured.Unstructured // as rendered
	Name, Namespace string                     // as they are when the patch runs; no namespace unless it is needed
}

// A PatchSite is a value in a patch that is still to be written. The sites of one object share one patch.
type PatchSite struct {
	List   PatchList
	Target PatchTarget
	Path   object.Path
	Copies []object.Entry
}

func (s PatchSite) patchID() string {
	return fmt.Sprint(s.List.Name, "\x00", s.List.Path, object.KeyOf(s.Target.Object), s.Target.Name, s.merges())
}

// ID implements [Site].
func (s PatchSite) ID() string { return s.patchID() + s.Path.Pointer() }

// File implements [Site].
func (s PatchSite) File() string { return s.List.Name }

// merges reports whether a merge patch can reach the value. Kustomize merges
// lists only for the kinds it has a schema for: on an Argo Rollout it would
// replace the containers, images and all.
func (s PatchSite) merges() bool {
	builtin := slices.Contains([]string{"apps", "batch"}, s.Target.Object.GroupVersionKind().Group)
	return builtin && !s.needsItsPlace() || s.Path.FirstList() < 0 || len(s.Copies) > 0
}

// variable returns the path of the list of variables and the item, if the site is a variable's value.
func variable(path object.Path) (env object.Path, item object.Step, ok bool) {
	if n := len(path); n > 3 && path[n-3].Key == "env" && path[n-2].Name != "" {
		return path[:n-2], path[n-2], true
	}
	return nil, object.Step{}, false
}

// needsItsPlace reports an argument, whose whole list a merge would replace, or a variable that a merge
// must not move to the front: it refers to another, or one before it has its name.
func (s PatchSite) needsItsPlace() bool {
	env, item, ok := variable(s.Path)
	if !ok {
		return s.Path[len(s.Path)-1].InList
	}
	o := s.Target.Object.Object
	return strings.Contains(s.Path.Text(o), "$(") || slices.ContainsFunc(env.List(o)[:item.Index], func(earlier any) bool {
		return object.NameOf(earlier) == item.Name || strings.Contains(object.Keys("value").Text(earlier), "$("+item.Name+")")
	})
}

// MovesVariable reports whether the patch puts a variable first among its container's.
func (s PatchSite) MovesVariable() bool {
	_, _, ok := variable(s.Path)
	return ok && s.merges()
}

// Put adds the value to the object's new patch.
func (s PatchSite) Put(d *Draft, value Literal) {
	d.write(s.File(), func(f *fileEdits) { s.put(f, value) })
}

func (s PatchSite) put(f *fileEdits, value Literal) {
	p := f.patchFor(s)
	p.copies = append(p.copies, s.Copies...)
	var v any = value.Text
	if n, err := strconv.ParseInt(value.Text, 10, 64); err == nil && value.Bare {
		v = n
	} else if value.Tree != nil {
		v = value.Tree
	}
	p.values = append(p.values, object.Entry{Path: s.Path, Value: v})
}

// A newPatch collects the values of one patch.
type newPatch struct {
	site           PatchSite // the first
	copies, values []object.Entry
}

func (p *newPatch) edit() (yamledit.Edit, error) {
	var body any = p.jsonPatch()
	if p.site.merges() {
		body = p.mergePatch()
	}
	text, err := yaml.Marshal(body)
	if err != nil {
		return yamledit.Edit{}, err
	}
	t := p.site.Target
	selector := []yamledit.Pair{
		{Key: "kind", Value: yamledit.String(t.Object.GetKind())},
		{Key: "name", Value: yamledit.String(regexp.QuoteMeta(t.Name))},
	}
	if t.Namespace != "" {
		selector = append(selector, yamledit.Pair{Key: "namespace", Value: yamledit.String(t.Namespace)})
	}
	entry := yamledit.Map(
		yamledit.Pair{Key: "target", Value: yamledit.Map(selector...)},
		yamledit.Pair{Key: "patch", Value: yamledit.Block(strings.TrimSuffix(string(text), "\n"))},
	)
	return yamledit.Edit{Path: p.site.List.Path, Value: entry, Append: true}, nil
}

func (p *newPatch) mergePatch() any {
	t := p.site.Target
	var body any = map[string]any{
		"apiVersion": t.Object.GetAPIVersion(), "kind": t.Object.GetKind(), "metadata": map[string]any{"name": t.Name},
	}
	for _, s := range p.copies {
		body = s.Path.Set(body, s.Value)
	}
	for _, v := range p.values {
		// A merge moves the containers it names to the front, so it names all that come before.
		if i := v.Path.FirstList(); i >= 0 && len(p.copies) == 0 {
			for n, item := range v.Path[:i].List(t.Object.Object)[:v.Path[i].Index+1] {
				body = v.Path[:i].Item(n, "").Key("name").Set(body, object.NameOf(item))
			}
		}
		if env, item, ok := variable(v.Path); ok {
			v.Path, v.Value = env.Item(len(env.List(body)), ""), map[string]any{"name": item.Name, "value": v.Value}
		}
		body = v.Path.Set(body, v.Value)
	}
	return body
}

type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// jsonPatch adds each value at its first missing parent: add fails below one
// that is missing, and erases one that exists. A test of each container's name
// makes the build fail, rather than resize another, if the order ever changes.
func (p *newPatch) jsonPatch() []operation {
	var ops []operation
	find := func(op, pointer string) *operation {
		i := slices.IndexFunc(ops, func(o operation) bool { return o.Op == op && o.Path == pointer })
		if i < 0 {
			i = len(ops)
			ops = append(ops, operation{Op: op, Path: pointer})
		}
		return &ops[i]
	}
	for _, v := range p.values {
		depth := 1
		for ; depth < len(v.Path) && v.Path[:depth].Get(p.site.Target.Object.Object) != nil; depth++ {
			if name := v.Path[depth-1].Name; name != "" {
				find("test", v.Path[:depth].Key("name").Pointer()).Value = name
			}
		}
		if depth == len(v.Path) && v.Path[depth-1].InList { // To add would insert. An argument has no name, so its text is tested.
			find("test", v.Path.Pointer()).Value = v.Path.Get(p.site.Target.Object.Object)
			find("replace", v.Path.Pointer()).Value = v.Value
			continue
		}
		add := find("add", v.Path[:depth].Pointer())
		add.Value = v.Path[depth:].Set(add.Value, v.Value)
	}
	return ops
}
