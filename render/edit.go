package render

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/snug-k8s/snug/size"
)

// A need is one dial that should turn, and the search for a place to turn it from.
type need struct {
	*dial
	amount int64

	options     []option // the first is being tried
	triedDirect bool     // the value that wins today has been an option
	searched    bool     // options has had the overrides added
	remedy      string   // what to tell the user if nothing reaches the dial
	disproved   bool     // an option has failed the proof, which says more than any other obstacle
	obstacle    *Note    // the most telling reason why an earlier option failed
}

// An editor is the state of one call of Edit.
type editor struct {
	*Repo
	scope  *scope
	legend legend
	wants  map[*target]Want
	order  []*target // the wanted targets that should change
	needs  []*need
	extras []*extra
	holds  map[*target]Note
	charts sync.Map                   // of func() (*helm.Chart, error), by chartRef
	noise  map[string]map[string]bool // by app, the places that differ between two renders of the same files
}

// Edit finds and proves the edits that give containers the wanted resources. It
// writes nothing. A container that cannot be edited is held, with the reason in
// its outcome, and the others go on.
func (r *Repo) Edit(ctx context.Context, wants []Want) (*Change, error) {
	e := &editor{Repo: r, wants: map[*target]Want{}, holds: map[*target]Note{}, noise: map[string]map[string]bool{}}
	for _, w := range slices.SortedFunc(slices.Values(wants), func(a, b Want) int { return a.compare(b.Ref) }) {
		if err := e.add(w); err != nil {
			return nil, err
		}
	}
	if len(e.needs)+len(e.extras) == 0 {
		return e.change(&proof{})
	}
	var err error
	if e.scope, err = r.editScope(ctx); err != nil {
		return nil, err
	}
	// Each pass that does not end the loop holds a container or gives up an option.
	for {
		settings, err := e.place(ctx)
		if err != nil {
			return nil, err
		}
		held := len(e.holds)
		if e.holdInvalid(settings); len(e.holds) > held {
			continue
		}
		proved, err := e.prove(ctx, settings)
		if err != nil {
			return nil, err
		}
		if proved == nil {
			continue
		}
		if proved, err = e.proveExtras(ctx, proved); err != nil {
			return nil, err
		}
		if !e.holdUnmatched(proved) {
			return e.change(proved)
		}
	}
}

func (r Ref) compare(other Ref) int {
	return cmp.Or(cmp.Compare(r.App, other.App), r.Workload.Compare(other.Workload), cmp.Compare(r.Container, other.Container))
}

func (e *editor) add(w Want) error {
	t := e.targets[w.Ref]
	if t == nil {
		return fmt.Errorf("app %s has no container %s in %s", w.App, w.Container, w.Workload)
	}
	if _, twice := e.wants[t]; twice {
		return fmt.Errorf("container %s of %s in app %s is asked for twice", w.Container, w.Workload, w.App)
	}
	if w.Pinned {
		w.Resources = t.current
	}
	e.wants[t] = w
	if !w.Pinned {
		e.addResizePolicy(t, w)
		e.addRetargets(t, w)
	}
	changed := t.current.Diff(w.Resources)
	if len(changed) == 0 {
		return nil
	}
	e.order = append(e.order, t)
	if note := cmp.Or(t.hold, checkWant(t.current, w.Resources)); note != nil {
		e.holds[t] = *note
		return nil
	}
	for _, d := range t.dials {
		if slices.Contains(changed, d.field) {
			e.needs = append(e.needs, &need{dial: d, amount: w.Resources.Get(d.field)})
		}
	}
	return nil
}

func checkWant(current, wanted size.Resources) *Note {
	for _, f := range current.Diff(wanted) {
		if !wanted.Has(f) {
			return &Note{CodeInvalidRequest, fmt.Sprintf("%s would be removed, which snug never does: repeat the values that stay", f)}
		}
	}
	if problem := overLimit(wanted); problem != "" {
		return &Note{CodeInvalidRequest, problem + ": raise the limit too, or ask for less"}
	}
	return nil
}

func overLimit(r size.Resources) string {
	for _, res := range []size.Resource{size.CPU, size.Memory} {
		if r.Has(res.Limit()) && r.Get(res.Request()) > r.Get(res.Limit()) {
			return fmt.Sprintf("the %s request of %s would be above the limit of %s", res, r.Text(res.Request()), r.Text(res.Limit()))
		}
	}
	return ""
}

// live returns the needs of the containers that are not held.
func (e *editor) live() []*need {
	return slices.DeleteFunc(slices.Clone(e.needs), func(n *need) bool { return e.held(n.target) })
}

func (e *editor) held(t *target) bool {
	_, held := e.holds[t]
	return held
}

func (e *editor) hold(t *target, note Note) {
	if !e.held(t) {
		e.holds[t] = note
	}
}

func (e *editor) change(p *proof) (*Change, error) {
	change := &Change{Unchanged: p.unchanged, Outcomes: e.outcomes(p)}
	for _, file := range slices.Sorted(maps.Keys(p.overlay)) {
		old, err := e.files.ReadFile(file)
		if err != nil {
			return nil, err
		}
		if !bytes.Equal(old, p.overlay[file]) {
			change.Files = append(change.Files, File{Path: file, Old: old, New: p.overlay[file]})
		}
	}
	return change, nil
}
