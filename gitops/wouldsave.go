package gitops

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/render"
	"github.com/snug-k8s/snug/size"
)

// A Potential is what a plan would save on top of its own saving, if the configuration had some settings.
// It comes from deciding again, and no edit is proved for it. Those of different settings overlap, and do not add up.
type Potential struct {
	// Settings are lines of configuration, such as "hpa: retarget". There are two where the first alone meets another hold.
	Settings []string `json:"settings"`
	// Proposed is what the container would get. It is not set in a plan's totals.
	Proposed size.Resources `json:"proposed,omitzero"`
	// Containers is how many a plan's total is for. It is not set for a single container.
	Containers int    `json:"containers,omitempty"`
	Saving     Saving `json:"saving"`
}

// A remedy is a setting that lifts a hold, or lets a value go that stops short.
type remedy struct {
	line  string
	apply func(*recommend.Policy)
	// codes are of the reasons that it may lift, besides any whose text names the line.
	codes []string
}

// remedies has each setting of docs/reasons.md that needs no number from its user. Of two for one key, the bolder comes last.
var remedies = []remedy{
	{"mode: manifest", func(p *recommend.Policy) { p.Mode = recommend.ModeManifest }, nil},
	{"hpa: retarget", func(p *recommend.Policy) {
		if p.HPA != recommend.HPATune {
			p.HPA = recommend.HPARetarget
		}
	}, []string{recommend.CodeHPA}},
	{"hpa: tune", func(p *recommend.Policy) { p.HPA = recommend.HPATune }, []string{recommend.CodeHPA, recommend.CodeTargetRange}},
	{"memory.heap: manage", func(p *recommend.Policy) { p.Heap = recommend.HeapManage }, []string{recommend.CodeHeap}},
	{"cpu.limit: manage", func(p *recommend.Policy) { p.CPU.Limit = recommend.LimitManage }, nil},
	{"memory.limit: manage", func(p *recommend.Policy) { p.Memory.Limit = recommend.LimitManage }, nil},
	{"jobsFollow: true", func(p *recommend.Policy) { p.JobsFollow = true }, nil},
	{editTemplates, func(*recommend.Policy) {}, nil},
}

// editTemplates is no part of a policy: it lifts a refusal of the renderer.
const editTemplates = "editTemplates: true"

func (r remedy) mayLift(why recommend.Reason) bool {
	return slices.Contains(r.codes, why.Code) || strings.Contains(why.Text, r.line)
}

// A remedySet has bit i for remedies[i].
type remedySet uint

func remediesFor(reasons []recommend.Reason) (set remedySet) {
	for i, r := range remedies {
		if slices.ContainsFunc(reasons, r.mayLift) {
			set |= 1 << i
		}
	}
	return set
}

// singles yields a set for each of the remedies.
func (s remedySet) singles(yield func(remedySet, remedy) bool) {
	for i, r := range remedies {
		if s&(1<<i) != 0 && !yield(1<<i, r) {
			return
		}
	}
}

func (s remedySet) lines() (lines []string) {
	for _, r := range s.singles {
		lines = append(lines, r.line)
	}
	return lines
}

func (s remedySet) over(p recommend.Policy) recommend.Policy {
	for _, r := range s.singles {
		r.apply(&p)
	}
	return p
}

// priceRemedies gives the proved plan and its entries their WouldSave.
func (p *Plan) priceRemedies() {
	t := newTrials(p)
	tried := map[remedySet]map[*workload][]recommend.Decision{}
	for _, w := range p.repo.selected {
		for set, decisions := range t.try(w) {
			if tried[set] == nil {
				tried[set] = map[*workload][]recommend.Decision{}
			}
			tried[set][w] = decisions
		}
	}
	if len(tried) == 0 {
		return
	}
	// Both sides are estimated alike, so that what the estimate cannot know of an edit is not put down to a setting.
	before := t.outcomes(0, nil)
	for _, set := range slices.Sorted(maps.Keys(tried)) {
		total := Potential{Settings: set.lines()}
		for i, after := range t.outcomes(set, tried[set]) {
			c := p.repo.containers[i]
			entry, pod := t.entries[c.ref()], c.workload.Pod
			saving := p.Prices.saving(after, pod).Add(p.Prices.saving(before[i], pod).negated())
			if entry == nil || c.workload.leftOut || saving == (Saving{}) {
				continue
			}
			proposed := entry.Proposed
			for _, f := range before[i].Proposed.Diff(after.Proposed) {
				proposed = proposed.With(f, after.Proposed.Get(f))
			}
			entry.WouldSave = append(entry.WouldSave, Potential{Settings: total.Settings, Proposed: proposed, Saving: saving})
			total.Containers, total.Saving = total.Containers+1, total.Saving.Add(saving)
		}
		if total.Containers > 0 {
			p.WouldSave = append(p.WouldSave, total)
		}
	}
	slices.SortStableFunc(p.WouldSave, func(a, b Potential) int { return cmp.Compare(b.Saving.PerMonth, a.Saving.PerMonth) })
}

func (s Saving) negated() Saving { return Saving{-s.Cores, -s.GiB, -s.PerMonth} }

// trials decide a plan's workloads again, under other settings.
type trials struct {
	repo    *repository
	entries map[render.Ref]*Container
	// together has the lines that several apps are known to be sized by, for want of an override.
	together map[render.Source]bool
}

func newTrials(p *Plan) *trials {
	t := &trials{repo: p.repo, entries: p.entriesByRef(), together: map[render.Source]bool{}}
	for _, entry := range p.Containers {
		if entry.Policy.Shared == recommend.SharedTogether || entry.has(render.CodeSharedWithApp) {
			for _, line := range entry.Sources {
				t.together[line] = true
			}
		}
	}
	return t
}

// try returns a workload's decisions under each remedy that its reasons call for.
// Where one changes nothing but the reason, it is tried together with the remedies for the new reason.
func (t *trials) try(w *workload) map[remedySet][]recommend.Decision {
	if w.usage == nil || w.leftOut {
		return nil
	}
	var reasons []recommend.Reason
	for _, c := range w.containers {
		if entry := t.entries[c.ref()]; entry != nil {
			reasons = append(reasons, entry.Reasons...)
		}
	}
	tried := map[remedySet][]recommend.Decision{}
	for set := range remediesFor(reasons).singles {
		tried[set] = t.decide(w, set)
	}
	for first := range remediesFor(reasons).singles {
		if !proposeAlike(tried[first], w.decisions) {
			continue
		}
		var next []recommend.Reason
		for _, d := range tried[first] {
			next = append(next, d.Reasons...)
		}
		next = slices.DeleteFunc(next, func(why recommend.Reason) bool { return slices.Contains(reasons, why) })
		for second := range (remediesFor(next) &^ first).singles {
			alone := tried[second]
			if alone != nil && !differsUnder(w, first|second, second) {
				continue
			}
			both := t.decide(w, first|second)
			if !proposeAlike(both, w.decisions) && (alone == nil || !proposeAlike(both, alone)) {
				tried[first|second] = both
			}
		}
	}
	return tried
}

// differsUnder reports whether two sets of remedies give any of a workload's containers different policies.
func differsUnder(w *workload, a, b remedySet) bool {
	return slices.ContainsFunc(w.containers, func(c *container) bool { return a.over(*c.policy) != b.over(*c.policy) })
}

func (t *trials) decide(w *workload, set remedySet) []recommend.Decision {
	if !differsUnder(w, set, 0) {
		return w.decisions
	}
	in := t.repo.input(w)
	in.Policy = func(name string) recommend.Policy { return set.over(w.policyOf(name)) }
	return recommend.Decide(in)
}

func proposeAlike(a, b []recommend.Decision) bool {
	return slices.EqualFunc(a, b, func(a, b recommend.Decision) bool { return a.Proposed == b.Proposed })
}

// A sharedLine is a line that sets one field, for one app or, with none, for all that read it.
type sharedLine struct {
	render.Source
	field size.Field
	app   string
}

// outcomes estimates the entry of each of the repository's containers, with some workloads decided under a set of remedies.
// As in an edit, containers that one line sizes all get the largest need among them.
func (t *trials) outcomes(set remedySet, decided map[*workload][]recommend.Decision) []Container {
	entries, largest := make([]Container, len(t.repo.containers)), map[sharedLine]int64{}
	for i, c := range t.repo.containers {
		entries[i] = t.ask(c, set, decided)
		if c.follows(set.over(*c.policy)) {
			continue
		}
		for f := range c.Sources {
			line := t.lineOf(c, f)
			largest[line] = max(largest[line], entries[i].Proposed.Get(f))
		}
	}
	// A new target stands or falls with all the values that its container asks for.
	for i, c := range t.repo.containers {
		isExceeded := func(f size.Field) bool { return largest[t.lineOf(c, f)] > entries[i].Proposed.Get(f) }
		for _, r := range entries[i].Retargets {
			if f := r.Resource.Request(); slices.ContainsFunc(c.Resources.Diff(entries[i].Proposed), isExceeded) {
				largest[t.lineOf(c, f)] = c.Resources.Get(f)
			}
		}
	}
	for i, c := range t.repo.containers {
		for f := range c.Sources {
			if amount := largest[t.lineOf(c, f)]; amount > 0 {
				entries[i].Proposed = entries[i].Proposed.With(f, amount)
			}
		}
	}
	t.repo.replayAutoscalers(entries, set)
	return entries
}

func (t *trials) lineOf(c *container, f size.Field) sharedLine {
	line := sharedLine{Source: c.Sources[f], field: f}
	if !t.together[line.Source] {
		line.app = c.workload.app.Name
	}
	return line
}

// ask returns the entry that a container would have by itself. It proposes nothing if an edit is known to be refused.
func (t *trials) ask(c *container, set remedySet, decided map[*workload][]recommend.Decision) Container {
	w, entry := c.workload, t.entries[c.ref()]
	if entry == nil || w.usage == nil || len(t.repo.obstacles(c)) > 0 {
		return c.entry()
	}
	for _, why := range entry.Reasons {
		isLifted := slices.Contains(set.lines(), editTemplates) && strings.Contains(why.Text, editTemplates)
		if slices.Contains(entry.HeldBy, why.Code) && slices.Contains(refusedEdits, why.Code) && !isLifted {
			return c.entry()
		}
	}
	if decisions, ok := decided[w]; ok {
		return c.decidedEntry(decisions)
	}
	return c.decidedEntry(w.decisions)
}

// refusedEdits are the renderer's holds that other values would meet too.
var refusedEdits = []string{
	render.CodeNoSource, render.CodeReadOnlySource, render.CodeUnproved, render.CodeNotDeployed, render.CodeOtherRepository,
	render.CodeUnknownValues, render.CodeOperatorDefault,
}
