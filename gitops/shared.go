package gitops

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/render"
	"github.com/snug-k8s/snug/size"
)

// This file says what a value that several containers read may do to each of them. The renderer finds such values,
// and gives each the largest need among its readers.

// want is what the renderer is told of a container. misfits are the raises that it was found to have no room for.
func (c *container) want(entry Container, misfits map[size.Field]string) render.Want {
	want := render.Want{Ref: c.ref(), Resources: c.Resources}
	if entry.Changes() {
		want.Resources, want.ResizePolicy, want.Retargets = entry.Proposed, entry.ResizePolicy, entry.wantedTargets()
	}
	// A saved plan has no usage, so it changes another app only where it has an entry that asks for that.
	if c.workload.decided || entry.Changes() {
		want.Sharing = render.ShareLast
		if c.policy.Shared == recommend.SharedTogether {
			want.Sharing = render.ShareFirst
		}
	}
	want.Follows = c.follows(*c.policy)
	asked := c.Resources.Diff(want.Resources)
	stay := map[size.Field]string{}
	for _, f := range size.Fields() {
		if why := c.whyStays(f); why != "" && !slices.Contains(asked, f) {
			stay[f] = why
		}
	}
	if maps.Copy(stay, misfits); len(stay) > 0 {
		want.Stay = stay
	}
	return want
}

// follows reports whether a policy lets a shared key lower the container, though it asks for nothing.
func (c *container) follows(p recommend.Policy) bool {
	return p.JobsFollow && c.workload.decided && c.workload.ID.Kind == "Job" && c.summary == nil
}

// whyStays says why a field may change only if the container's own entry asks for it, or returns "".
func (c *container) whyStays(f size.Field) string {
	w, rule := c.workload, c.policy.CPU
	if f.Resource() == size.Memory {
		rule = c.policy.Memory
	}
	switch {
	case !w.selected:
		return "it is not selected"
	case c.policyErr != nil:
		return "its snug settings are not valid"
	case c.policy.Mode == recommend.ModeOff:
		return "its mode is off"
	case w.unmapped():
		return "snug does not know its pods"
	case c.heldBy != "":
		return "it is held by " + c.heldBy
	case f.IsLimit() && rule.Limit == recommend.LimitFixed:
		return "its limit is fixed"
	case c.setInCluster.Has(f):
		return "its pods get that value from elsewhere"
	}
	for _, a := range w.autoscalers() {
		scalesOn := func(t recommend.UtilizationTarget) bool { return t.Resource == f.Resource() }
		if a.Kind == "VerticalPodAutoscaler" || slices.ContainsFunc(a.Targets, scalesOn) {
			return a.Kind + " " + a.Name + " acts on it"
		}
	}
	return ""
}

func (w *workload) autoscalers() []recommend.Autoscaler {
	if w.usage == nil {
		return w.constraints.Autoscalers
	}
	return slices.Concat(w.constraints.Autoscalers, w.usage.Brief().Autoscalers)
}

// misfits say, for a container's fields, why they cannot take a raise that another reader needs.
type misfits map[render.Ref]map[size.Field]string

// find adds the raises in a change that go beyond what a container asked for and that it has no room for,
// and the cuts that came out against its rules, since only a part of what it asked for could be made. It reports whether there were any.
func (m misfits) find(p *Plan, change *render.Change) (found bool) {
	entries, after := p.entriesByRef(), map[render.Ref]size.Resources{}
	for _, o := range change.Outcomes {
		after[o.Ref] = o.Resources
	}
	for _, o := range change.Outcomes {
		c := p.repo.byRef[o.Ref]
		asked := c.Resources
		if entry := entries[o.Ref]; entry != nil {
			asked = entry.Proposed
		}
		if entry := entries[o.Ref]; entry != nil && o.Resources != asked && m.followPerCore(p, entry, after) {
			return true
		}
		for _, f := range c.Resources.Diff(o.Resources) {
			isCut := o.Resources.Get(f) < c.Resources.Get(f)
			isExtra := o.Resources.Get(f) > max(asked.Get(f), c.Resources.Get(f))
			if m[o.Ref][f] != "" || !isExtra && (!isCut || !c.shapesValues()) {
				continue
			}
			why := p.repo.assess(c, f.Resource(), after).Misfit()
			if limit := c.setInCluster.Get(f.Resource().Limit()); limit > 0 && o.Resources.Get(f) > limit {
				why = "its pods get a limit of " + f.Resource().Format(limit) + " from elsewhere"
			}
			if why == "" {
				continue
			}
			if m[o.Ref] == nil {
				m[o.Ref] = map[size.Field]string{}
			}
			m[o.Ref][f], found = why, true
			if entry := entries[o.Ref]; isCut && entry != nil {
				entry.giveUpCut(f.Resource(), why)
			}
		}
	}
	return found
}

// followPerCore asks for more of one resource, where another reader has left the container with more of the other than it asked for.
// It reports whether it did. A request only rises here, and to no more than the other readers' needs call for, so this ends.
func (m misfits) followPerCore(p *Plan, entry *Container, after map[render.Ref]size.Resources) bool {
	c := p.repo.byRef[entry.Ref()]
	if !c.shapesValues() || entry.Usage == nil || !c.workload.decided {
		return false
	}
	for _, res := range []size.Resource{size.CPU, size.Memory} {
		f, a := res.Request(), p.repo.assess(c, res, after)
		amount, fits := a.ForPerCore, cmp.Or(entry.Proposed.Get(res.Limit()), a.ForPerCore) >= a.ForPerCore
		if fits && amount > entry.Proposed.Request(res) && m[entry.Ref()][f] == "" && c.whyStays(f) == "" && a.Advise(f, amount) == amount {
			entry.Proposed = entry.Proposed.With(f, amount)
			entry.Reasons = append(slices.Clip(entry.Reasons), reasonf(recommend.CodeMemoryPerCore,
				"Beside the values that it shares, memoryPerCore asks for a %s request of %s.", res, res.Format(amount)))
			return true
		}
	}
	return false
}

// shapesValues reports whether any of the pod's settings rule out some values under the current ones.
func (c *container) shapesValues() bool {
	return slices.ContainsFunc(c.workload.containers, func(part *container) bool {
		p := part.policy
		return p.CPU.Limit == recommend.LimitEqual || p.Memory.Limit == recommend.LimitEqual ||
			p.CPUStep > 0 || p.MinMemoryPerCore > 0 || p.MaxMemoryPerCore > 0
	})
}

func (c *Container) giveUpCut(res size.Resource, why string) {
	reason := reasonf(CodePartOfCut, "Only a part of the change can be made, and the %s values stay, as %s. "+
		"Give the container values of its own that snug can edit, or the same rules to all that share them.", res, why)
	c.keepCurrent(res)
	if !c.Changes() {
		c.hold(reason)
	} else if !slices.Contains(c.Reasons, reason) {
		c.Reasons = append(slices.Clip(c.Reasons), reason)
		c.markHeld(reason)
	}
}

// assess judges one resource of a container, in a pod whose containers have the values in after.
func (r *repository) assess(c *container, res size.Resource, after map[render.Ref]size.Resources) recommend.Assessment {
	before := map[string]size.Resources{}
	for _, part := range c.workload.containers {
		before[part.Name] = part.Resources
	}
	return recommend.Assess(r.inputWith(c.workload, after), before, c.Name, res)
}

// inputWith returns a workload whose containers have the values in after, where that has any.
func (r *repository) inputWith(w *workload, after map[render.Ref]size.Resources) recommend.Input {
	in := r.input(w)
	in.Pod = *in.Pod.DeepCopy()
	requirements := map[string]*corev1.ResourceRequirements{size.PodLevel: in.Pod.Resources}
	for _, list := range [][]corev1.Container{in.Pod.InitContainers, in.Pod.Containers} {
		for i := range list {
			requirements[list[i].Name] = &list[i].Resources
		}
	}
	for _, part := range w.containers {
		if values, changes := after[part.ref()]; changes {
			*requirements[part.Name] = values.Requirements()
		}
	}
	return in
}

// dropIncidental gives up each change that only came along with one of the other resource, if that stays for another reader's sake
// or would not deploy. Otherwise a container that always wants less would make changes that no gate passes.
// It reports whether there were any.
func (p *Plan) dropIncidental(change *render.Change) (found bool) {
	entries := p.entriesByRef()
	for _, o := range change.Outcomes {
		entry := entries[o.Ref]
		if entry == nil || entry.Usage == nil || o.Resources == entry.Current && change.Shared[o.Ref] == nil && notDeployed(&o) == nil {
			continue
		}
		if entry.Policy.MinMemoryPerCore > 0 || entry.Policy.MaxMemoryPerCore > 0 {
			continue // Each of its changes is due for its own sake.
		}
		for _, pair := range [][2]size.Resource{{size.CPU, size.Memory}, {size.Memory, size.CPU}} {
			res, other := pair[0], pair[1]
			alone := *entry
			alone.keepCurrent(other)
			isOther := func(f size.Field) bool { return f.Resource() == other }
			otherStays := alone.Proposed != entry.Proposed && !slices.ContainsFunc(entry.Current.Diff(o.Resources), isOther)
			if otherStays && alone.Proposed != entry.Current && !entry.passesGate(alone.Proposed) && entry.passesGate(entry.Proposed) {
				entry.keepCurrent(res)
				found = true
			}
		}
	}
	return found
}

// passesGate reports whether some values would be worth a change by themselves.
func (c Container) passesGate(values size.Resources) bool {
	return c.Policy.Moved(c.Current, values, *c.Usage)
}

// noteShared records which of the entry's changes are to values that other apps read, and what it would ask for by itself.
func (c *Container) noteShared(values map[size.Field]render.Source, asked size.Resources) {
	c.Shared = nil
	for _, f := range c.Current.Diff(c.Proposed) {
		if source, ok := values[f]; ok {
			if c.Shared == nil {
				c.Shared = map[size.Field]render.Source{}
			}
			c.Shared[f] = source
		}
	}
	for _, f := range c.Current.Diff(asked) {
		if _, isShared := values[f]; isShared && c.Proposed.Get(f) == c.Current.Get(f) {
			c.markHeld(recommend.Reason{Code: render.CodeSharedWithApp})
		}
	}
	if values != nil && c.Wanted == nil {
		c.Wanted = &asked
	}
}

// A readerState is how far a container that the options leave out has come into a plan.
type readerState int

const (
	notRead    readerState = iota
	askedAll               // it asks for all that it needs, to learn which of that is shared
	sharedOnly             // it asks only for its sharedResources
)

// addReaders selects the containers that the options leave out and that read a shared value which the change is about.
// Their needs count too, in every value that they share. It reports whether any container has something else to ask for.
func (r *repository) addReaders(change *render.Change) (found bool) {
	for _, c := range r.containers {
		w, values := c.workload, change.Shared[c.ref()]
		switch {
		case w.decided && !w.leftOut:
			continue
		case c.reader == notRead && values != nil:
			c.reader, found = askedAll, true
			if !w.leftOut {
				w.leftOut = true
				r.selectWorkload(w)
			}
		case c.reader == askedAll:
			c.reader, found = sharedOnly, true
		default:
			continue
		}
		// Both steps count: once it asks, an override of its own can hide a new key that another app would give it.
		// A request and its limit have to fit each other, so they go together.
		for f := range values {
			c.sharedResources = append(c.sharedResources, f.Resource())
		}
	}
	return found
}

// keepToShared takes back what the entry of a container that was left out asks for by itself.
func (c *container) keepToShared(entry *Container) {
	for _, res := range []size.Resource{size.CPU, size.Memory} {
		if !slices.Contains(c.sharedResources, res) {
			entry.keepCurrent(res)
		}
	}
	entry.ResizePolicy = nil
	entry.Urgent = entry.Urgent && slices.ContainsFunc(entry.Current.Diff(entry.Proposed), isMemory)
	if entry.Action == recommend.Change && !entry.Changes() {
		entry.Action = recommend.Keep
	}
	const text = "It is not selected, so of these changes only those to a resource that it shares with other apps are made."
	entry.Reasons = append(slices.Clip(entry.Reasons), reasonf(CodeLeftOut, text))
}

func isMemory(f size.Field) bool { return f.Resource() == size.Memory }

// addAppsOfEntries lists the apps that are in the plan only because they share a value.
func (p *Plan) addAppsOfEntries() {
	for _, entry := range p.Containers {
		i, listed := slices.BinarySearchFunc(p.Apps, entry.App, func(app App, name string) int { return strings.Compare(app.Name, name) })
		if c := p.repo.byRef[entry.Ref()]; c != nil && !listed {
			p.Apps = slices.Insert(slices.Clip(p.Apps), i, describeApp(c.workload.app))
		}
	}
}
