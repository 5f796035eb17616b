package review

import (
	"cmp"
	"fmt"
	"math"

	"github.com/snug-k8s/snug/gitops/internal/capacity"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/render"
	"github.com/snug-k8s/snug/size"
)

// A containerReview collects the findings on one pair.
type containerReview struct {
	*pair
	*comparison
	usage    *recommend.Usage // the pair's, whole
	assessed map[size.Resource]recommend.Assessment
	findings []Finding
	// scaling is the replay of the autoscaler, if the head bears on one. unreplayed says why there is none.
	scaling    *recommend.Scaling
	unreplayed error
}

func (c *comparison) judge(p *pair) Change {
	cr := &containerReview{pair: p, comparison: c, usage: p.kept.Whole(), assessed: map[size.Resource]recommend.Assessment{}}
	cr.assess()
	p.latest().assessed = cr.assessed
	cr.replayAutoscaler()
	change := cr.describe()
	if p.new == nil {
		return change
	}
	for _, res := range []size.Resource{size.CPU, size.Memory} {
		// All else that is wrong with a mistyped value follows from the typo.
		if p.touchesResource(res) {
			if cr.checkUnits(res) {
				continue
			}
			for _, check := range checks {
				check(cr, res)
			}
		}
		cr.checkAutoscalers(res)
	}
	cr.checkMinReplicas()
	cr.checkMaxReplicas()
	cr.checkHeap()
	cr.checkQoS()
	change.Findings = append(change.Findings, cr.findings...)
	if p.unjudged != nil && cr.summary() == nil && p.old != nil && p.differs() {
		change.Findings = append(change.Findings, *p.unjudged)
	}
	return change
}

// input is what a plan would give the recommender.
func (cr *containerReview) input(ctr *container) recommend.Input {
	return recommend.Input{
		ID: ctr.workload.ID, Pod: ctr.workload.Pod, Settings: ctr.settings, Usage: cr.usage, Now: cr.opts.At,
		Constraints: ctr.constraints(),
		Policy:      func(string) recommend.Policy { return ctr.policy }, // no other container's is used
	}
}

// assess asks the recommender about the change from the base's values.
func (cr *containerReview) assess() {
	ctr := cr.latest()
	in := cr.input(ctr)
	before := map[string]size.Resources{}
	if was := cr.inBase(); was != nil {
		for _, c := range was.workload.Containers {
			before[c.Name] = c.Resources
		}
	}
	before[ctr.Name] = cr.before()
	for _, res := range []size.Resource{size.CPU, size.Memory} {
		cr.assessed[res] = recommend.Assess(in, before, ctr.Name, res)
	}
}

// inBase returns the container in the base, or else another of its workload's, or nil.
func (cr *containerReview) inBase() *container {
	if cr.old != nil {
		return cr.old
	}
	for _, ctr := range cr.base.containers {
		if ctr.id.App == cr.new.id.App && ctr.workload.ID == cr.new.workload.ID {
			return ctr
		}
	}
	return nil
}

func (cr *containerReview) summary() *recommend.Summary { return cr.assessed[size.CPU].Summary }

func (cr *containerReview) describe() Change {
	change := Change{Identity: cr.latest().id, Status: Changed, Old: cr.before(), Usage: cr.summary(), Findings: []Finding{}}
	switch {
	case cr.old == nil:
		change.Status = Added
	case cr.new == nil:
		change.Status = Removed
	case cr.old.id != cr.new.id:
		change.Status, change.Was = Renamed, &cr.old.id
	}
	if cr.new != nil {
		change.New = cr.new.Resources
	}
	change.Replicas = cr.replicas()
	oldReplicas := change.Replicas
	if cr.rescales() {
		oldReplicas = cr.old.replicas()
		change.Replicas, change.OldReplicas = cr.new.replicas(), &oldReplicas
	}
	// The head's replicas come, and the base's go.
	change.Cost = cr.cost(cr.new, change.Replicas).add(cr.cost(cr.old, -oldReplicas))
	change.Retargets, change.Heap = cr.retargets, cr.movedHeap()
	if cr.newMin != nil {
		change.MinReplicas = &cr.newMin.OldNew
	}
	if cr.newMax != nil {
		change.MaxReplicas = &cr.newMax.OldNew
	}
	cr.countAddedReplicas(&change)
	return change
}

func (cr *containerReview) replicas() float64 {
	if s := cr.summary(); s != nil && s.MeanPods > 0 {
		return math.Round(s.MeanPods*100) / 100
	}
	return cr.latest().replicas()
}

// cost returns what so many more replicas of a container reserve. The container may be nil.
func (cr *containerReview) cost(ctr *container, replicas float64) Cost {
	if ctr == nil {
		return Cost{}
	}
	return cr.price(capacity.Freed(ctr.workload.Pod, ctr.Name, ctr.Resources, size.Resources{}, replicas))
}

func (cr *containerReview) price(cores, gib float64) Cost {
	prices := cr.result.Prices
	return Cost{}.add(Cost{Cores: cores, GiB: gib, PerMonth: cores*prices.CoreMonth + gib*prices.GiBMonth})
}

// addFinding records a finding at the line that sets a field or, if none does, at another of the container's.
// advised is a better amount for the field, or 0.
func (cr *containerReview) addFinding(code string, severity Severity, f size.Field, advised int64, format string, args ...any) {
	at := cr.new.Sources[f]
	for _, other := range size.Fields() {
		at = cmp.Or(at, cr.new.Sources[other])
	}
	if at == (render.Source{}) {
		at = cr.editIn(cr.new.app, "")
	}
	if code != CodeUnitTypo { // a typo's correction is the author's own value, so no guard applies
		advised = cr.assessed[f.Resource()].Advise(f, advised)
	}
	text := fmt.Sprintf(format, args...)
	if advised > 0 {
		text += advice(f, advised)
	}
	finding := Finding{Code: code, Severity: severity, Text: text, File: at.File, Line: at.Line, field: f, advised: advised}
	cr.findings = append(cr.findings, finding)
}
