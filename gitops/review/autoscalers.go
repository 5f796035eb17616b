package review

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/snug-k8s/snug/internal/hpa"
	"github.com/snug-k8s/snug/internal/podspec"
	"github.com/snug-k8s/snug/internal/threshold"
	"github.com/snug-k8s/snug/internal/words"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// A scalingTarget is one autoscaler's target that counts a container's request.
type scalingTarget struct {
	kind, name string
	recommend.UtilizationTarget
}

// autoscalers prefers those in Git, and falls back on those in the metrics.
func (p *pair) autoscalers(ctr *container) []recommend.Autoscaler {
	inGit := ctr.constraints().Autoscalers
	if len(inGit) == 0 && p.kept != nil {
		return p.kept.Brief().Autoscalers
	}
	return inGit
}

func (p *pair) scalingTargets(ctr *container, res size.Resource) []scalingTarget {
	var all []scalingTarget
	for _, a := range p.autoscalers(ctr) {
		for _, target := range a.Targets {
			if target.Resource == res && slices.Contains(counted(ctr, target), ctr.Name) {
				all = append(all, scalingTarget{a.Kind, a.Name, target})
			}
		}
	}
	return all
}

// counted names the containers whose requests a target is a share of.
func counted(ctr *container, target recommend.UtilizationTarget) []string {
	pod := ctr.workload.Pod
	switch {
	case target.Container != "":
		return []string{target.Container}
	case pod.Resources != nil && size.FromRequirements(*pod.Resources).Has(target.Resource.Request()):
		return []string{size.PodLevel}
	}
	var names []string
	for _, c := range slices.Concat(pod.Containers, pod.InitContainers) {
		if !podspec.RunsOnce(&pod, c.Name) {
			names = append(names, c.Name)
		}
	}
	return names
}

// threshold returns the use of one pod at which the autoscaler adds another. An unknown target counts as 100%.
func (s scalingTarget) threshold(ctr *container, usage *recommend.Usage) (amount float64) {
	names := counted(ctr, s.UtilizationTarget)
	if s.Container == "" && !slices.Contains(names, size.PodLevel) {
		for _, r := range usage.Injected(ctr.workload.Pod) {
			amount += float64(r.Request(s.Resource))
		}
	}
	for _, c := range ctr.workload.Containers {
		if slices.Contains(names, c.Name) {
			amount += float64(c.Resources.Request(s.Resource))
		}
	}
	if s.Percent > 0 {
		amount *= float64(s.Percent) / 100
	}
	return amount
}

// earlier returns a target as the base has it, or as it is if the base has none like it.
func (p *pair) earlier(s scalingTarget) scalingTarget {
	for _, was := range p.scalingTargets(p.old, s.Resource) {
		if was.name == s.name && (was.Container == "") == (s.Container == "") {
			return was
		}
	}
	return s
}

// findRetargets notes the targets whose percentage the head changes. Each is reviewed with the
// containers whose requests change too, or else with the first container that it counts.
func (p *pair) findRetargets() {
	if p.old == nil || p.new == nil {
		return
	}
	for _, res := range []size.Resource{size.CPU, size.Memory} {
		for _, s := range p.scalingTargets(p.new, res) {
			was, whole := p.earlier(s), s
			whole.Percent = 0
			alone := counted(p.new, s.UtilizationTarget)[0] == p.new.Name && whole.threshold(p.old, nil) == whole.threshold(p.new, nil)
			if was.Percent != s.Percent && min(was.Percent, s.Percent) > 0 && (alone || p.movesRequest(res)) {
				p.retargets = append(p.retargets, recommend.Retarget{
					Kind: s.kind, Name: s.name, Resource: res, Container: s.Container, From: was.Percent, To: s.Percent,
				})
			}
		}
	}
}

// A boundChange is a change of one autoscaler's minReplicas or maxReplicas.
type boundChange struct {
	recommend.OldNew[int64]
	kind, name string
}

// findNewBounds notes a changed minReplicas or maxReplicas, which is reviewed with the pod's first container.
func (p *pair) findNewBounds() {
	if p.old == nil || p.new == nil || len(p.new.workload.Pod.Containers) == 0 || p.new.workload.Pod.Containers[0].Name != p.new.Name {
		return
	}
	was, now := p.old.constraints(), p.new.constraints()
	for _, a := range now.Autoscalers {
		change := func(before, after int) *boundChange {
			if before == after || min(was.MaxReplicas(a), now.MaxReplicas(a)) == 0 {
				return nil
			}
			return &boundChange{recommend.OldNew[int64]{Old: int64(before), New: int64(after)}, a.Kind, a.Name}
		}
		p.newMin = cmp.Or(change(was.MinReplicas(a), now.MinReplicas(a)), p.newMin)
		p.newMax = cmp.Or(change(was.MaxReplicas(a), now.MaxReplicas(a)), p.newMax)
	}
}

// checkMinReplicas says what another minReplicas does to the replicas. How many a workload needs to stay available is its owner's to judge.
func (cr *containerReview) checkMinReplicas() {
	if m := cr.newMin; m != nil {
		at := cr.editIn(cr.new.app, fmt.Sprintf(`"%d"`, m.New))
		text := fmt.Sprintf("%s %s will keep at least %s, in place of %d.%s",
			m.kind, m.name, words.Count(int(m.New), "replica"), m.Old, cr.forecast())
		cr.findings = append(cr.findings, Finding{Code: CodeHPAReplicas, Severity: Note, Text: text, File: at.File, Line: at.Line})
	}
}

// checkMaxReplicas judges a lower maxReplicas by the observed peak.
func (cr *containerReview) checkMaxReplicas() {
	m := cr.newMax
	if m == nil || m.New > m.Old {
		return
	}
	severity := Note
	switch s := cr.scaling; {
	case s == nil:
		severity = Warning
	case slices.ContainsFunc(s.Targets, losesPeak):
		severity = Risk
	}
	at := cr.editIn(cr.new.app, fmt.Sprintf(`"%d"`, m.New))
	text := fmt.Sprintf("%s %s will stop at %d replicas, in place of %d.", m.kind, m.name, m.New, m.Old)
	if cr.scaling == nil {
		text += fmt.Sprintf(" Whether they carry the peak is not known, since %v.", cr.unreplayed)
	} else {
		text += cr.forecast()
	}
	cr.findings = append(cr.findings, Finding{Code: CodeHPAReplicas, Severity: severity, Text: text, File: at.File, Line: at.Line})
}

// losesPeak reports whether maxReplicas will carry less than it did, and less than the observed peak.
func losesPeak(t recommend.ScalingTarget) bool { return t.MostLoad.New < min(t.Peak, t.MostLoad.Old) }

// movesScaling reports whether the head changes a target, or a request that one is a share of.
func (p *pair) movesScaling(res size.Resource) bool {
	return p.old != nil && p.new != nil && p.movesRequest(res) && len(p.scalingTargets(p.new, res)) > 0 ||
		slices.ContainsFunc(p.retargets, func(r recommend.Retarget) bool { return r.Resource == res })
}

// replayAutoscaler sets scaling, or says in unreplayed why it cannot.
func (cr *containerReview) replayAutoscaler() {
	if !cr.movesScaling(size.CPU) && !cr.movesScaling(size.Memory) && cr.newMin == nil && cr.newMax == nil {
		return
	}
	if cr.usage == nil {
		cr.unreplayed = errors.New("there is no usage")
		return
	}
	cr.scaling, cr.unreplayed = recommend.ReplayScaling(cr.input(cr.old), cr.input(cr.new))
}

// countAddedReplicas gives the replay and the cost of its replicas to the first of a workload's changes that has one.
func (cr *containerReview) countAddedReplicas(change *Change) {
	s := cr.scaling
	if s == nil || slices.ContainsFunc(cr.result.Changes, func(c Change) bool {
		return c.Scaling != nil && c.App == change.App && c.workload() == change.workload()
	}) {
		return
	}
	change.Scaling, change.Cost = s, change.Cost.add(cr.price(s.AddedCores, s.AddedGiB))
}

func (cr *containerReview) checkAutoscalers(res size.Resource) {
	if !cr.movesScaling(res) {
		return
	}
	for _, s := range cr.scalingTargets(cr.new, res) {
		was := cr.earlier(s)
		before, after := was.threshold(cr.old, cr.usage), s.threshold(cr.new, cr.usage)
		text, severity := fmt.Sprintf("%s %s scales on %s utilization", s.kind, s.name, res), Note
		switch {
		case cr.new.Resources.Request(res) == 0:
			text, severity = text+", and stops scaling when a container has no request.", Risk
		case before == 0 || math.Abs(before/after-1) <= hpa.Tolerance:
			continue
		case after < before:
			text += fmt.Sprintf(", so it will run up to %.3g times as many replicas under the same load.%s", before/after, cr.forecast())
			if severity = cr.weighLowerPoint(s); severity != Note && was.Percent == s.Percent {
				text += " Change its target too."
			}
		default:
			text += fmt.Sprintf(", so each pod will carry %.3g times the load before it adds a replica.%s", after/before, cr.forecast())
		}
		cr.addFinding(CodeHPAReplicas, severity, res.Request(), 0, "%s", text)
		if !cr.movesRequest(res) {
			at, finding := cr.editIn(cr.new.app, fmt.Sprintf(`"%d"`, s.Percent)), &cr.findings[len(cr.findings)-1]
			finding.File, finding.Line = at.File, at.Line
		}
	}
}

func (cr *containerReview) forecast() string {
	if cr.scaling == nil {
		return fmt.Sprintf(" The cost leaves that out, since %v.", cr.unreplayed)
	}
	return " " + cr.scaling.String()
}

// weighLowerPoint makes a note only of what hpa: tune is there to do.
func (cr *containerReview) weighLowerPoint(s scalingTarget) Severity {
	if cr.scaling == nil {
		return Warning
	}
	for _, t := range cr.scaling.Targets {
		switch {
		case t.Resource != s.Resource || t.Container != s.Container:
		case losesPeak(t):
			return Risk
		case cr.new.policy.HPA == recommend.HPATune && t.MostLoad.New >= threshold.PeakHeadroom*t.Peak &&
			cr.scaling.ReplicaHours.New <= (1+hpa.Tolerance)*cr.scaling.ReplicaHours.Old:
			return Note
		}
	}
	return Warning
}
