package gitops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/snug-k8s/snug/gitops/internal/capacity"
	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/internal/supervise"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/render"
	"github.com/snug-k8s/snug/size"
)

// Subset returns a plan for the same repository that edits only these entries,
// whose Proposed may differ from p's. It is proved on its own. It also lists
// any other container that changes through a key it shares with one of them.
func (p *Plan) Subset(ctx context.Context, entries []Container) (*Plan, error) {
	if p.repo == nil {
		return nil, errors.New("a plan that was read from JSON has no repository: pass it to Replay first")
	}
	subset := p.repo.newPlan(p.At)
	subset.Apps = p.Apps
	for _, entry := range entries {
		c := p.repo.byRef[entry.Ref()]
		if c == nil {
			return nil, fmt.Errorf("app %s renders no container %s in %s", entry.App, entry.Container, entry.ID())
		}
		entry.Current = c.Resources
		if entry.Changes() {
			entry.Reasons = withoutNotes(entry.Reasons, entry.renderHold)
		}
		subset.Containers = append(subset.Containers, entry)
	}
	if err := subset.prove(ctx, nil); err != nil {
		return nil, err
	}
	own := []App{} // A filtered copy would keep room for all apps, in each pull request.
	for _, app := range subset.Apps {
		if slices.ContainsFunc(subset.Containers, func(entry Container) bool { return entry.App == app.Name }) {
			own = append(own, app)
		}
	}
	subset.Apps = own
	return subset, nil
}

// prove edits the repository in memory to give the entries what they propose, and then makes each say what really renders.
// decideAgain is nil if the entries do not come from usage.
//
// An edit can show that something else must be asked for, and this is the package's only loop that asks again. It ends because
// each case uses something up: a reader that was left out takes two steps to join, a heap or a workload's targets are fixed once,
// and between two such passes an entry loses a resource once and a field is found not to fit once.
func (p *Plan) prove(ctx context.Context, decideAgain func(context.Context) ([]Container, error)) error {
	misfits := misfits{}
	for {
		p.keepFixedHeaps()
		p.recomputeTargets()
		change, err := p.edit(ctx, misfits)
		if err != nil {
			return err
		}
		switch fixedHeap := p.fixHeaps(change, decideAgain != nil); {
		case decideAgain != nil && (fixedHeap || p.repo.addReaders(change) || p.fixTargets(change)):
			// A reader's need, or a target or a heap that cannot be edited, changes what is worth doing.
			p.Containers, err = decideAgain(ctx)
			if err != nil {
				return err
			}
			clear(misfits)
		case fixedHeap:
		case p.dropUnmatched(change):
		case p.freeMemory(change):
		case decideAgain != nil && p.dropIncidental(change):
		case misfits.find(p, change):
		default:
			p.record(change)
			p.total()
			return nil
		}
	}
}

// edit asks the renderer for the entries' values, and tells it what a shared key may do to every container.
func (p *Plan) edit(ctx context.Context, misfits misfits) (*render.Change, error) {
	defer supervise.LimitMemory(ctx)()
	if !slices.ContainsFunc(p.Containers, Container.Changes) {
		return &render.Change{}, nil
	}
	entries := p.entriesByRef()
	wants := convert.Slice(p.repo.containers, func(c *container) render.Want {
		ref := c.ref()
		entry := c.entry()
		if asked := entries[ref]; asked != nil {
			entry = *asked
		}
		want := c.want(entry, misfits[ref])
		want.Heap = c.heapFor(entry, p.fixedHeaps)
		return want
	})
	return p.repo.rendered.Edit(ctx, wants)
}

// freeMemory gives up the change of CPU in a container that the renderer has held, since CPU may be what it could not edit.
// It does so where the hold would stop more than a saving: an urgent raise, or a change of memory that other apps share.
// It reports whether there were any.
func (p *Plan) freeMemory(change *render.Change) (found bool) {
	entries := p.entriesByRef()
	isCPU := func(f size.Field) bool { return !isMemory(f) }
	for _, o := range change.Outcomes {
		entry := entries[o.Ref]
		if entry == nil || !o.Held || !slices.ContainsFunc(entry.Current.Diff(entry.Proposed), isCPU) {
			continue
		}
		shared := slices.Collect(maps.Keys(change.Shared[o.Ref]))
		// A shared CPU value has a place, and only stays.
		if slices.ContainsFunc(shared, isCPU) || !entry.Urgent && len(shared) == 0 {
			continue
		}
		found = true
		why := convert.Slice(o.Notes, fromNote)
		entry.keepCurrent(size.CPU)
		if entry.Changes() {
			entry.Reasons = slices.Concat(entry.Reasons, why)
			entry.markHeld(why...)
		} else {
			entry.hold(why...)
		}
	}
	return found
}

func (p *Plan) entriesByRef() map[render.Ref]*Container {
	entries := make(map[render.Ref]*Container, len(p.Containers))
	for i := range p.Containers {
		entries[p.Containers[i].Ref()] = &p.Containers[i]
	}
	return entries
}

// record replaces what the entries asked for with what the change does, and adds an entry for each other container that it changes.
func (p *Plan) record(change *render.Change) {
	p.change = change
	for _, file := range change.Files {
		p.Files = append(p.Files, file.Path)
	}
	outcomes := map[render.Ref]*render.Outcome{}
	entries := p.entriesByRef()
	for _, o := range change.Outcomes {
		outcomes[o.Ref] = &o
		if c := p.repo.byRef[o.Ref]; entries[o.Ref] == nil && c != nil && o.Resources != c.Resources {
			p.Containers = append(p.Containers, c.entry())
		}
	}
	for i := range p.Containers {
		entry := &p.Containers[i]
		asked := entry.Proposed
		entry.takeOutcome(outcomes[entry.Ref()])
		entry.noteShared(change.Shared[entry.Ref()], asked)
		entry.reword(asked)
	}
	p.addAppsOfEntries()
}

// takeOutcome makes the entry say what the edit does to its container. With a nil outcome, that is nothing.
func (c *Container) takeOutcome(o *render.Outcome) {
	if o == nil || findNote(*o, render.CodeResizePolicy) == nil {
		c.ResizePolicy = nil
	}
	c.takeHeaps(o)
	if why := notDeployed(o); why != nil {
		c.renderHold = fromNote(*why)
		c.markHeld(c.renderHold)
	}
	if o != nil && findNote(*o, render.CodeOperatorDefault) != nil {
		c.markHeld(recommend.Reason{Code: render.CodeOperatorDefault})
	}
	switch {
	case o == nil:
		c.Proposed, c.Reverts = c.Current, nil
		if c.Action != recommend.Hold {
			c.Action = recommend.Keep
		}
	case o.Resources == c.Current && c.ResizePolicy == nil && c.Heaps == nil:
		c.hold(convert.Slice(o.Notes, fromNote)...)
	default:
		c.Action, c.Proposed = recommend.Change, o.Resources
		for _, why := range convert.Slice(o.Notes, fromNote) {
			if !slices.Contains(c.Reasons, why) {
				c.Reasons = append(slices.Clip(c.Reasons), why)
			}
		}
	}
}

// total works out each entry's saving, and their sum.
func (p *Plan) total() {
	p.Prices = cmp.Or(p.repo.opts.Prices, DefaultPrices())
	p.Saving = Saving{}
	p.repo.replayAutoscalers(p.Containers, 0)
	for i := range p.Containers {
		entry := &p.Containers[i]
		entry.Saving = Saving{}
		if !entry.Changes() {
			continue
		}
		for _, res := range []size.Resource{size.CPU, size.Memory} {
			if capacity.Implausible(entry.Current, res) && !entry.has(CodeImplausible) {
				entry.Reasons = append(slices.Clip(entry.Reasons), reasonf(CodeImplausible,
					"The current %s request is more than any node has. It is taken for a typo and counts as no saving.", res))
			}
		}
		entry.Saving = p.Prices.saving(*entry, p.repo.byRef[entry.Ref()].workload.Pod)
		p.Saving = p.Saving.Add(entry.Saving)
	}
}
