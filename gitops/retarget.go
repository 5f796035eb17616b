package gitops

import (
	"slices"

	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/render"
	"github.com/snug-k8s/snug/size"
)

// recomputeTargets works out the autoscalers' new targets from what the entries propose,
// which may be only a part of what was decided, or what a person typed.
func (p *Plan) recomputeTargets() {
	proposed := map[*workload]map[string]size.Resources{}
	decided := map[*workload][]recommend.Retarget{}
	for _, entry := range p.Containers {
		c := p.repo.byRef[entry.Ref()]
		if c == nil || !entry.Changes() {
			continue
		}
		decided[c.workload] = append(decided[c.workload], entry.Retargets...)
		if proposed[c.workload] == nil {
			proposed[c.workload] = map[string]size.Resources{}
		}
		proposed[c.workload][entry.Container] = entry.Proposed
	}
	for i := range p.Containers {
		entry := &p.Containers[i]
		c := p.repo.byRef[entry.Ref()]
		if c == nil || !entry.Changes() || len(entry.Retargets) == 0 && !c.policy.HPA.MovesTargets() {
			entry.Retargets = nil
			continue
		}
		constraints := *c.workload.constraints
		constraints.Injected, constraints.Decided = injectedIn(decided[c.workload]), decided[c.workload]
		targets := constraints.Retargets(c.workload.Pod, proposed[c.workload])[entry.Container]
		if !slices.EqualFunc(targets, entry.Retargets, func(a, b recommend.Retarget) bool { return a.To == b.To && a.Point == b.Point }) {
			entry.Scaling = nil
		}
		entry.Retargets = targets
	}
}

// replayAutoscalers gives Scaling to one entry of each workload whose targets move under hpa: tune, with some remedies applied.
// Without usage, as in a saved plan, an entry keeps the one that it has while its targets are the same.
func (r *repository) replayAutoscalers(entries []Container, applied remedySet) {
	changing := map[*workload][]*Container{}
	for i := range entries {
		entry := &entries[i]
		c := r.byRef[entry.Ref()]
		if c != nil && entry.Changes() {
			changing[c.workload] = append(changing[c.workload], entry)
		}
		if c == nil || !entry.Changes() || len(entry.Retargets) == 0 || c.workload.usage != nil {
			entry.Scaling = nil
		}
	}
	for w, own := range changing {
		i := slices.IndexFunc(own, func(entry *Container) bool {
			return len(entry.Retargets) > 0 && applied.over(w.policyOf(entry.Container)).HPA == recommend.HPATune
		})
		if i >= 0 && w.usage != nil {
			// Where it cannot be replayed, the scaling point has stayed.
			own[i].Scaling, _ = recommend.ReplayScaling(r.input(w), r.inputAfter(w, own))
		}
	}
}

// inputAfter returns a workload with the values and the targets that its entries propose.
func (r *repository) inputAfter(w *workload, entries []*Container) recommend.Input {
	after := map[render.Ref]size.Resources{}
	var moved []recommend.Retarget
	for _, entry := range entries {
		after[entry.Ref()], moved = entry.Proposed, append(moved, entry.Retargets...)
	}
	in := r.inputWith(w, after)
	in.Constraints.Autoscalers = convert.Slice(in.Constraints.Autoscalers, func(a recommend.Autoscaler) recommend.Autoscaler {
		a.Targets = slices.Clone(a.Targets)
		for i, t := range a.Targets {
			for _, m := range moved {
				if m.Kind == a.Kind && m.Name == a.Name && m.Resource == t.Resource && m.Container == t.Container {
					a.Targets[i].Percent = m.To
				}
			}
		}
		return a
	})
	return in
}

// injectedIn returns the requests from outside Git that were counted when the targets were decided.
func injectedIn(targets []recommend.Retarget) (requests size.Resources) {
	for _, r := range targets {
		if r.Injected > 0 {
			requests = requests.With(r.Resource.Request(), r.Injected)
		}
	}
	return requests
}

// wantedTargets leaves out a target that stays, as when two containers' changes cancel out.
func (c Container) wantedTargets() []render.Retarget {
	var all []render.Retarget
	for _, r := range c.Retargets {
		if r.To != r.From {
			all = append(all, render.Retarget{
				Kind: r.Kind, Name: r.Name, Resource: r.Resource, Container: r.Container, Percent: r.To, MovesPoint: r.MovesPoint(),
			})
		}
	}
	return all
}

// fixTargets tells the recommender of the workloads whose targets could not be edited. It reports whether any was new to it.
func (p *Plan) fixTargets(change *render.Change) (found bool) {
	for _, o := range change.Outcomes {
		if findNote(o, render.CodeNoRetarget) == nil {
			continue
		}
		if w := p.repo.byRef[o.Ref].workload; !w.constraints.FixedTargets {
			w.constraints = new(*w.constraints)
			w.constraints.FixedTargets, found = true, true
		}
	}
	return found
}

// dropUnmatched gives up the change of each resource whose target could not be edited,
// so that the container's other resource can still change. It reports whether there were any.
func (p *Plan) dropUnmatched(change *render.Change) (found bool) {
	entries := p.entriesByRef()
	for _, o := range change.Outcomes {
		entry, note := entries[o.Ref], findNote(o, render.CodeNoRetarget)
		if entry == nil || note == nil || len(entry.Retargets) == 0 {
			continue
		}
		found = true
		kept := entry.Current
		for _, f := range entry.Current.Diff(entry.Proposed) {
			if !slices.ContainsFunc(entry.Retargets, func(r recommend.Retarget) bool { return r.Resource == f.Resource() }) {
				kept = kept.With(f, entry.Proposed.Get(f))
			}
		}
		entry.Proposed, entry.Retargets = kept, nil
		if entry.Changes() {
			entry.Reasons = append(slices.Clip(entry.Reasons), fromNote(*note))
			entry.markHeld(fromNote(*note))
		} else {
			entry.hold(fromNote(*note))
		}
	}
	return found
}
