// Package prove renders every app again with an edit applied, and compares. The wanted values must arrive,
// and nothing else may change but what follows from them, such as a checksum or a heap size.
package prove

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/snug-k8s/snug/render/internal/deploy"
	"github.com/snug-k8s/snug/render/internal/draft"
	"github.com/snug-k8s/snug/render/internal/heaps"
	"github.com/snug-k8s/snug/render/internal/inventory"
	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/place"
	"github.com/snug-k8s/snug/render/internal/tree"
	"github.com/snug-k8s/snug/size"
)

// A Prover checks edits against the apps of one scope.
type Prover struct {
	scope  *inventory.Scope
	random map[string]map[string]bool // by app, the places that differ between two renders of the same files
}

// New returns a prover for the apps in s.
func New(s *inventory.Scope) *Prover {
	return &Prover{scope: s, random: map[string]map[string]bool{}}
}

// A Proof is a set of settings and extras with which every app in scope renders as intended.
type Proof struct {
	Settings []*place.Setting
	Extras   []*place.Extra
	Heaps    *heaps.Edit // may be nil
	// withoutHeaps is the proof that Heaps were added to.
	withoutHeaps *Proof

	// The rest is filled in by the check.
	Bumps     map[*place.Setting]Bump
	HeapBumps map[*inventory.Container]Bump
	rendered  *tree.Tree
	Overlay   map[string][]byte                       // the new content of each edited file
	After     map[*inventory.Container]size.Resources // of the containers that change
	Unchanged []string                                // the other apps that read an edited file
	Reached   map[string]bool                         // see render.Change
	// Obstacles are what stands between the merge and each field that changes.
	Obstacles map[*inventory.ResourceField][]deploy.Obstacle
	changing  map[string][]*inventory.Container // by app, those of After
	follows   map[string][]object.Difference    // by app, what else changes because of the edit
}

// Extras adds to a proof the extras that can be proved with it, each at the first of its sites that works.
func (pr *Prover) Extras(ctx context.Context, base *Proof, open []*place.Extra) (*Proof, error) {
	for { // Each pass that does not return gives up a site.
		open = slices.DeleteFunc(open, func(x *place.Extra) bool { return len(x.Sites) == 0 })
		if len(open) == 0 {
			return base, nil
		}
		var p *Proof
		bad, err := draft.Isolate(ctx, pr.scope, open, func(extras []*place.Extra) []draft.Failure {
			p = &Proof{Settings: base.Settings, Extras: extras}
			return pr.check(ctx, p)
		})
		if err != nil || len(bad) == 0 {
			return p, err
		}
		for x := range bad {
			x.Sites = x.Sites[1:]
		}
	}
}

// Heaps adds to a proof the heaps that go with its resources. It returns no proof if a container has had to be held.
func (pr *Prover) Heaps(ctx context.Context, base *Proof, pl *place.Placer) (*Proof, error) {
	p := base
	ok, err := heaps.Move(ctx, pl, base.Settings, base.rendered, func(edit *heaps.Edit) []draft.Failure {
		p = &Proof{Settings: base.Settings, Extras: base.Extras, Heaps: edit, withoutHeaps: base}
		return pr.check(ctx, p)
	})
	if !ok {
		return nil, err
	}
	return p, nil
}

// check renders with a proof's settings and extras, and fills in the rest of it.
func (pr *Prover) check(ctx context.Context, p *Proof) []draft.Failure {
	var err error
	p.Bumps, err = versionBumps(pr.scope.Files, p.Settings)
	if err != nil {
		return []draft.Failure{{Err: err}}
	}
	p.HeapBumps, err = heapBumps(pr.scope.Files, p.Heaps)
	if err != nil {
		return []draft.Failure{{Err: err}}
	}
	var d draft.Draft
	for _, r := range p.Heaps.Results() {
		if b, ok := p.HeapBumps[r.Container]; ok {
			d.Edit(b.File, b.edit(pr.scope.Files), true)
		}
	}
	for _, s := range p.Settings {
		if b, ok := p.Bumps[s]; ok {
			d.Edit(b.File, b.edit(pr.scope.Files), true)
		}
		if s.Stays == "" {
			s.Site.Put(&d, s.Value)
		}
	}
	for _, x := range p.Extras {
		x.Sites[0].Put(&d, draft.Literal{Tree: x.Value})
	}
	p.Heaps.Put(&d)
	rendered, overlay, failures := d.Render(ctx, pr.scope, nil)
	if len(failures) == 0 {
		failures = p.Heaps.Check(rendered)
	}
	if len(failures) > 0 {
		return failures
	}
	p.Overlay, p.rendered = overlay, rendered
	p.After = place.Results(p.Settings)
	edit := &deploy.Edit{Policies: pr.scope.Policies, Overlay: overlay, After: rendered, Diffs: map[string][]object.Difference{}}
	if failures := pr.compare(ctx, p, edit); len(failures) > 0 {
		return failures
	}
	failures = p.followEdit(pr.scope, edit)
	return append(failures, p.Heaps.Follow(edit, p.Obstacles)...)
}

// compare returns the apps that do not render as the proof intends.
func (pr *Prover) compare(ctx context.Context, p *Proof, edit *deploy.Edit) (failures []draft.Failure) {
	p.follows = map[string][]object.Difference{}
	intent := newIntent(pr.scope, p)
	p.Reached = maps.Clone(intent.kept)
	reached, all := pr.scope.Reached(edit.After, slices.AppendSeq(slices.Collect(maps.Keys(intent.edited)), maps.Keys(p.changing))...)
	for _, before := range reached {
		for _, err := range pr.checkApp(ctx, intent, before, edit) {
			stray, _ := errors.AsType[strayError](err)
			failures = append(failures, draft.Failure{App: before.Name, Err: err, Stray: stray.diff})
		}
	}
	if !all {
		return failures
	}
	for _, n := range edit.After.Nodes {
		if pr.scope.Appears(n) {
			failures = append(failures, draft.Failure{App: n.Parent.Name, Err: fmt.Errorf("app %s appears", n.Name)})
		}
	}
	return failures
}

// checkApp compares an app's renders without and with the edit. It returns every fault, which tells [draft.Isolate] more than the first.
func (pr *Prover) checkApp(ctx context.Context, intent *intent, before *tree.Node, edit *deploy.Edit) []error {
	now := edit.After.Node(before.Name)
	if before.Err != nil {
		if now == nil || now.Result != before.Result {
			return []error{fmt.Errorf("app %s may change too, and it does not render, so nothing can be proved of it", before.Name)}
		}
		return nil
	}
	if doubt := now.DoubtAbout(""); doubt.Code != "" && before.DoubtAbout("").Code == "" {
		return []error{errors.New(doubt.Text)}
	}
	app := before.Name
	var faults []error
	if intent.edited[app] {
		faults = intent.checkValues(app, object.Index(now.Objects()))
	}
	for _, c := range intent.changing[app] {
		if c.DependsOnNulls(now.Result) {
			return append(faults, fmt.Errorf("a null in %s may undo the edit; remove that null", before.Declared))
		}
	}
	if now.Result != before.Result {
		edit.Diffs[app] = object.Diff(before.Objects(), intent.Heaps.WithOldEnv(app, now.Objects()))
		if !pr.onlyPassesOn(intent, before, edit.Diffs[app]) {
			intent.Reached[app] = true
		}
		asked := intent.places(app)
		for _, diff := range edit.Diffs[app] {
			switch {
			case asked[diff.Place()], intent.respells(app, diff), intent.Heaps.Covers(app, diff):
			case intent.passesOn(app, diff), pr.isRandom(ctx, before, diff):
			case intent.explains(before, diff):
				intent.follows[app] = append(intent.follows[app], diff)
			default:
				faults = append(faults, intent.unexplained(app, diff))
			}
		}
	}
	unchanged := !intent.edited[app] && len(intent.inputs[app]) == 0 && len(intent.follows[app]) == 0
	if unchanged && before.DependsOnAny(intent.Overlay) {
		intent.Unchanged = append(intent.Unchanged, app)
	}
	return faults
}

// onlyPassesOn reports whether an app does nothing with an edit but hand values to others.
func (pr *Prover) onlyPassesOn(intent *intent, app *tree.Node, diffs []object.Difference) bool {
	isOwn := func(diff object.Difference) bool { return !intent.passesOn(app.Name, diff) }
	return len(pr.scope.Fields[app.Name]) == 0 && !slices.ContainsFunc(diffs, isOwn) && !slices.ContainsFunc(app.Reads, pr.scope.Files.CallsFail)
}

// isRandom reports whether two renders of the untouched files differ there too,
// as they do where a chart makes up a password or a certificate.
func (pr *Prover) isRandom(ctx context.Context, app *tree.Node, diff object.Difference) bool {
	if pr.random[app.Name] == nil {
		pr.random[app.Name] = map[string]bool{}
		fresh := map[string]bool{}
		for _, n := range append(app.Dependencies(), app) {
			fresh[n.Name] = true
		}
		again, err := pr.scope.Render(ctx, tree.Request{Fresh: fresh, Only: fresh})
		if n := again.Node(app.Name); err == nil && n != nil && n.Err == nil {
			for _, d := range object.Diff(app.Objects(), n.Objects()) {
				pr.random[app.Name][d.Place()] = true
			}
		}
	}
	return pr.random[app.Name][diff.Place()]
}
