package heaps

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/snug-k8s/snug/internal/heap"
	"github.com/snug-k8s/snug/render/internal/deploy"
	"github.com/snug-k8s/snug/render/internal/draft"
	"github.com/snug-k8s/snug/render/internal/inventory"
	"github.com/snug-k8s/snug/render/internal/note"
	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/place"
	"github.com/snug-k8s/snug/render/internal/tree"
)

// An Edit gives some containers their new heaps. Its methods take nil for one that does nothing.
type Edit struct {
	search *search
	needs  []*need
}

// A Result is what an edit does to one container's heap.
type Result struct {
	*inventory.Container
	Moves []place.HeapMove
	Note  note.Note
	Files []string // those that are written for it
}

// Results returns one for each container whose heap changes.
func (e *Edit) Results() (all []Result) {
	if e == nil {
		return nil
	}
	for _, n := range slices.Concat(e.needs, e.search.derived) {
		if _, files := n.WrittenFor(); len(n.moves()) > 0 {
			all = append(all, Result{n.Container, n.moves(), n.note(), files})
		}
	}
	return all
}

// Put writes the new sizes.
func (e *Edit) Put(d *draft.Draft) {
	if e == nil {
		return
	}
	var slots []slot
	texts := map[string]map[span]string{} // by site
	for _, n := range e.needs {
		for at, text := range n.writes {
			if texts[at.site.ID()] == nil {
				texts[at.site.ID()] = map[span]string{}
			}
			texts[at.site.ID()][at.span], slots = text, append(slots, at)
		}
	}
	slices.SortFunc(slots, func(a, b slot) int { return cmp.Compare(a.site.ID(), b.site.ID()) })
	for _, at := range slices.CompactFunc(slots, func(a, b slot) bool { return a.site.ID() == b.site.ID() }) {
		whole := *at.carrier
		whole.addSpans(slices.Collect(maps.Keys(texts[at.site.ID()])))
		whole.put(d, texts[at.site.ID()])
	}
}

// Check returns the apps in which a container does not get the heap that it should have, or that it had.
func (e *Edit) Check(rendered *tree.Tree) (failures []draft.Failure) {
	if e == nil {
		return nil
	}
	now := e.search.read(rendered)
	sameText := func(a, b heap.Size) bool { return a.Name == b.Name && a.Text() == b.Text() }
	for _, ref := range slices.SortedFunc(maps.Keys(e.search.base), inventory.Ref.Compare) {
		want := e.search.base[ref].sizes
		if i := slices.IndexFunc(e.search.needs, func(n *need) bool { return n.Ref == ref }); i >= 0 {
			if !slices.Contains(e.needs, e.search.needs[i]) {
				continue // It is left out to find another's fault, and may share a value with that one.
			}
			want = e.search.needs[i].want
		}
		if !slices.EqualFunc(now[ref].sizes, want, sameText) {
			err := fmt.Errorf("%s in app %s gets another heap than it should", nameOfRef(ref), ref.App)
			failures = append(failures, draft.Failure{App: ref.App, Err: err})
		}
	}
	return failures
}

// Covers reports whether a difference is only a heap's size, in a place that a container which should get another takes its heap from.
func (e *Edit) Covers(app string, diff object.Difference) bool {
	return e != nil && slices.ContainsFunc(e.search.needs, func(n *need) bool { return n.App == app && e.carries(n, diff) })
}

var anySize = regexp.MustCompile(`\d+(\.\d+)?([kmgtKMGT](i?B)?)?`)

func (e *Edit) carries(n *need, diff object.Difference) bool {
	before, after := object.Text(diff.Old), object.Text(diff.New)
	if len(diff.Path) == 0 || !e.search.before[n.Ref].holds(n.Container, diff.Object, diff.Path) ||
		anySize.ReplaceAllString(before, "#") != anySize.ReplaceAllString(after, "#") {
		return false
	}
	old, now := anySize.FindAllString(before, -1), anySize.FindAllString(after, -1)
	for i := range min(len(old), len(now)) {
		if slices.ContainsFunc(n.moves(), func(m place.HeapMove) bool { return old[i] != now[i] && strings.HasPrefix(m.To, now[i]) }) {
			return true
		}
	}
	return false
}

// WithOldEnv returns an app's objects without the variables that overrides add, and with those that they set back in their places.
// A merge patch moves what it names to the front, which package draft allows only where the order does not matter.
func (e *Edit) WithOldEnv(app string, objects []*unstructured.Unstructured) []*unstructured.Unstructured {
	if e == nil {
		return objects
	}
	objects = slices.Clone(objects)
	for _, n := range e.needs {
		isWorkload := func(o *unstructured.Unstructured) bool { return object.KeyOf(o) == object.KeyOf(n.DefinedIn) }
		i, added := slices.IndexFunc(objects, isWorkload), n.addedVariables()
		if n.App != app || i < 0 || added == nil && !n.movesVariable() || n.env().Get(objects[i].Object) == nil {
			continue
		}
		old := n.env().List(n.DefinedIn.Object)
		position := func(item any) int {
			return slices.IndexFunc(old, func(other any) bool { return object.NameOf(other) == object.NameOf(item) })
		}
		isAdded := func(item any) bool { return slices.Contains(added, object.NameOf(item)) }
		list := slices.DeleteFunc(slices.Clone(n.env().List(objects[i].Object)), isAdded)
		slices.SortStableFunc(list, func(a, b any) int { return position(a) - position(b) })
		var env any = list
		if len(list)+len(old) == 0 {
			env = n.env().Get(n.DefinedIn.Object)
		}
		content, _ := n.env().Set(objects[i].Object, env).(map[string]any)
		objects[i] = &unstructured.Unstructured{Object: content}
	}
	return objects
}

func (n *need) movesVariable() bool {
	for at := range n.writes {
		if site, ok := at.site.(draft.PatchSite); ok && site.MovesVariable() {
			return true
		}
	}
	return false
}

// Follow returns the apps in which a heap would not reach the pods together with the memory, whose obstacles are given.
func (e *Edit) Follow(edit *deploy.Edit, obstacles map[*inventory.ResourceField][]deploy.Obstacle) (failures []draft.Failure) {
	if e == nil {
		return nil
	}
	for _, n := range e.needs {
		var ofMemory []deploy.Obstacle
		for _, f := range n.Fields {
			ofMemory = append(ofMemory, obstacles[f]...)
		}
		diffs := slices.DeleteFunc(slices.Clone(edit.Diffs[n.App]), func(diff object.Difference) bool { return !e.carries(n, diff) })
		if n.addedVariables() != nil {
			diffs = append(diffs, object.Difference{Object: object.KeyOf(n.DefinedIn), Path: n.env()})
		}
		for _, diff := range diffs {
			if err := n.follow(edit, diff, ofMemory); err != nil {
				failures = append(failures, draft.Failure{App: n.App, Err: err})
			}
		}
	}
	return failures
}

func (n *need) follow(edit *deploy.Edit, diff object.Difference, ofMemory []deploy.Obstacle) error {
	for _, at := range slices.SortedFunc(maps.Keys(n.writes), func(a, b slot) int { return cmp.Compare(a.site.ID(), b.site.ID()) }) {
		value := deploy.Value{File: at.site.File(), Text: n.writes[at], App: n.Node, Object: diff.Object, Path: diff.Path}
		for _, o := range edit.Follow(value) {
			delaysBoth := slices.ContainsFunc(ofMemory, func(other deploy.Obstacle) bool { return other.Text == o.Text })
			if o.Effect == deploy.Blocks || o.Effect == deploy.Delays && o.Avoidable && !delaysBoth {
				return o
			}
		}
	}
	// The memory rolls the pods, and so brings them a ConfigMap's new heap. But an old pod whose container restarts reads it too.
	_, old := n.old.Maxima()
	_, now := n.want.Maxima()
	keepsName := diff.Object.Kind == "ConfigMap" && object.Index(edit.After.Node(n.App).Objects())[diff.Object] != nil
	if waits := deploy.RollsOut(n.DefinedIn); keepsName && now > old && len(waits) > 0 {
		return fmt.Errorf("an old pod could restart with the larger heap from %s and its old memory, since %w", diff.Object, waits[0])
	}
	return nil
}
