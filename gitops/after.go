package gitops

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/snug-k8s/snug/gitops/internal/followup"
	"github.com/snug-k8s/snug/gitops/internal/selection"
	"github.com/snug-k8s/snug/gitops/internal/verdict"
	"github.com/snug-k8s/snug/internal/containerusage"
	"github.com/snug-k8s/snug/internal/harm"
	"github.com/snug-k8s/snug/internal/reason"
	"github.com/snug-k8s/snug/internal/words"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/render"
	"github.com/snug-k8s/snug/size"
)

// This file says which cuts wait for another to be verified, under the rules' after and maxCut.

var resources = []size.Resource{size.CPU, size.Memory}

// A stage is the workloads that a rule's after names.
type stage struct {
	name      string
	workloads map[kindAndName][]*workload
	failed    *render.App // one of its apps that did not render, or nil
}

type kindAndName struct{ kind, name string }

func filterOf(s recommend.Stage) selection.Filter {
	return selection.Filter{Cluster: s.Cluster, App: s.App, Namespace: s.Namespace}
}

func (w *workload) isIn(s recommend.Stage) bool {
	filter := filterOf(s)
	return filter.HasApp(w.app.Name, w.app.Cluster, ".") && filter.HasNamespace(w.ID.Namespace)
}

func (r *repository) stage(s recommend.Stage) *stage {
	if found := r.stages[s]; found != nil {
		return found
	}
	found := &stage{name: s.String(), workloads: map[kindAndName][]*workload{}}
	for _, c := range r.containers {
		if w := c.workload; c == w.containers[0] && w.isIn(s) {
			key := kindAndName{w.ID.Kind, w.ID.Name}
			found.workloads[key] = append(found.workloads[key], w)
		}
	}
	for _, app := range r.rendered.Apps() {
		if app.Err != nil && filterOf(s).HasApp(app.Name, app.Cluster, ".") {
			found.failed = &app
		}
	}
	if r.stages == nil {
		r.stages = map[recommend.Stage]*stage{}
	}
	r.stages[s] = found
	return found
}

// stageBefore returns the stage whose cuts come before a workload's under a policy, or nil. A stage does not wait for itself.
func (r *repository) stageBefore(w *workload, policy recommend.Policy) *stage {
	if policy.After == (recommend.Stage{}) || w.isIn(policy.After) {
		return nil
	}
	return r.stage(policy.After)
}

// firsts returns the workloads whose cuts come before a workload's under a policy.
func (r *repository) firsts(w *workload, policy recommend.Policy) []*workload {
	if s := r.stageBefore(w, policy); s != nil {
		return s.same(w.ID)
	}
	return nil
}

// same returns the stage's workloads of a kind and name: those in the same namespace or, if there are none, all.
func (s *stage) same(id size.WorkloadID) []*workload {
	all := s.workloads[kindAndName{id.Kind, id.Name}]
	if exact := slices.DeleteFunc(slices.Clone(all), func(w *workload) bool { return w.ID != id }); len(exact) > 0 {
		return exact
	}
	return all
}

// selectStages adds the workloads that the selected ones wait for. Those that the options leave out are decided, and not shown.
func (r *repository) selectStages() {
	inPlan := map[*workload]bool{}
	for _, w := range r.selected {
		inPlan[w] = true
	}
	for i := 0; i < len(r.selected); i++ {
		for _, c := range r.selected[i].containers {
			for _, first := range r.firsts(c.workload, *c.policy) {
				if !inPlan[first] {
					inPlan[first], first.leftOut = true, true
					r.selectWorkload(first)
				}
			}
		}
	}
}

// markFirst says of each cut that others wait for it. A container that this run has not decided is taken to have a cut.
func (r *repository) markFirst(entries []Container) {
	waits, cut := map[render.Ref]bool{}, map[kindAndName]bool{}
	for _, entry := range entries {
		waits[entry.Ref()] = slices.Contains(entry.HeldBy, recommend.CodeUnverified)
		cut[kindAndName{entry.Kind, entry.Name}] = cut[kindAndName{entry.Kind, entry.Name}] || isCut(entry.Current, entry.Proposed)
	}
	awaited := map[*workload]bool{}
	for _, c := range r.containers {
		w := c.workload
		if held, listed := waits[c.ref()]; listed && !held || !cut[kindAndName{w.ID.Kind, w.ID.Name}] {
			continue
		}
		policy := *c.policy
		if !w.selected {
			policy, _ = r.opts.Policy(w.ID, w.scopedAnnotations(), c.Name) // The run that selects it reports a mistake.
		}
		for _, first := range r.firsts(w, policy) {
			awaited[first] = true
		}
	}
	for i, entry := range entries {
		if awaited[r.byRef[entry.Ref()].workload] && isCut(entry.Current, entry.Proposed) {
			why := reasonf(CodeGoesFirst, "Under a rule's after, the same workload's cuts elsewhere wait until this one is verified.")
			entries[i].Reasons = append(slices.Clip(entry.Reasons), why)
		}
	}
}

// findWaits tells each selected container why its cuts wait for another stage, if they do.
func (r *repository) findWaits() {
	// Whether a stage has a cut that is due does not depend on whether that must wait too.
	for _, w := range r.selected {
		for _, c := range w.containers {
			c.waits = nil
		}
	}
	decided := map[*workload][]recommend.Decision{}
	waits := map[*container]map[size.Resource]recommend.Reason{}
	for _, w := range r.selected {
		for _, c := range w.containers {
			s := r.stageBefore(w, *c.policy)
			if s == nil {
				continue
			}
			waits[c] = map[size.Resource]recommend.Reason{}
			for _, res := range resources {
				waits[c][res] = r.whyWait(c, res, s, decided)
			}
		}
	}
	for c, why := range waits {
		c.waits = why
	}
}

// whyWait is zero if the cut need not. What is known comes before what cannot be told, which closes no pull request.
func (r *repository) whyWait(c *container, res size.Resource, s *stage, decided map[*workload][]recommend.Decision) recommend.Reason {
	same := s.same(c.workload.ID)
	switch {
	case same == nil && s.failed != nil:
		return reasonf(recommend.CodeNotJudged, "it comes after %s, where app %s does not render. Mend that app.", s.name, s.failed.Name)
	case len(s.workloads) == 0:
		return reasonf(recommend.CodeNotJudged, "it comes after %s, where this repository deploys nothing. Correct the rule's after.", s.name)
	}
	var unknown recommend.Reason
	for _, first := range same {
		if decided[first] == nil {
			decided[first] = recommend.Decide(r.input(first))
		}
		for _, other := range first.containers {
			why := r.unfinished(other, other.decidedEntry(decided[first]))
			if harmed := r.merged.Regression(other.ref(), res, other.Resources); harmed.Text != "" && other.Name == c.Name {
				why = reasonf(recommend.CodeUnverified, "did badly with less. %s To go on regardless, lower it by hand.", harmed.Text)
			}
			if why.Code == "" {
				continue
			}
			why.Text = fmt.Sprintf("it comes after %s, whose container %s %s", words.AppIn(first.app.Name, first.app.Cluster),
				other.Name, why.Text)
			if why.Code != recommend.CodeNotJudged {
				return why
			}
			unknown = cmp.Or(unknown, why)
		}
	}
	return unknown
}

// unfinished says, to follow a container's name, that it has a cut which is due, open or not verified. It is zero if there is none.
func (r *repository) unfinished(c *container, entry Container) recommend.Reason {
	w := c.workload
	switch {
	case c.policy.Mode == recommend.ModeOff, w.Hold != nil: // snug will never cut it
		return recommend.Reason{}
	case w.unread, w.renderedBy != nil, c.policyErr != nil:
		return reasonf(recommend.CodeNotJudged, "cannot be judged. snug plan --app %s says why.", entry.App)
	case isCut(entry.Current, entry.Proposed), r.merged.HasOpenCut(entry.Ref()):
		return reasonf(recommend.CodeUnverified, "has a cut that is due. That one must be merged first, in a value of its own.")
	}
	if why := r.unverified(c); why.Code != "" {
		return why
	}
	// An init container that ends before it is scraped never has usage, whatever time brings.
	if entry.hasClass(reason.Temporary) && (entry.Usage != nil || w.usage == nil) && slices.ContainsFunc(entry.HeldBy, reason.Temporary.Includes) {
		return reasonf(recommend.CodeNotJudged, "has too little data to tell whether it needs a cut. snug plan --app %s says why.", entry.App)
	}
	return recommend.Reason{}
}

func isCut(before, after size.Resources) bool { return len(harm.Lowered(before, after)) > 0 }

// unverified says, to follow a container's name, that its last cut is not verified. It is zero if that is, or if there is none.
func (r *repository) unverified(c *container) recommend.Reason {
	after := r.merged.Options.After
	cut, found := r.merged.LastCut(c.ref())
	switch {
	case found && cut.State == verdict.Verified:
		return recommend.Reason{}
	case found && cut.State == verdict.Watching:
		return reasonf(recommend.CodeUnverified, "has a cut, from %s, that is being watched until %s.", cut.Name(), words.Minute(cut.DeployedAt.Add(after)))
	case found && cut.State == verdict.Unknown:
		return reasonf(recommend.CodeNotJudged, "has a cut, from %s, that cannot be judged. %s", cut.Name(), cut.Reasons[0].Text)
	case found:
		return reasonf(recommend.CodeUnverified, "has a cut, from %s, that is %s.", cut.Name(), cut.State)
	}
	if text := c.cutByHand(r.opts.At, after); text != "" {
		return reasonf(recommend.CodeUnverified, "%s", text)
	}
	if gap := r.merged.List.Incomplete(followup.Since(r.opts.At)); gap != "" {
		return reasonf(recommend.CodeNotJudged, "may have a cut that snug cannot see: %s.", gap)
	}
	return recommend.Reason{}
}

// cutByHand tells from the pods' requests of a cut that has no commit of snug's, as after snug write. It is given time, and no verdict.
func (c *container) cutByHand(now time.Time, after time.Duration) string {
	usage := c.workload.usage.Whole()
	history := containerusage.Of(usage, c.Name)
	if history == nil {
		return ""
	}
	for _, res := range resources {
		inGit := c.Resources.Request(res)
		if inPods := usage.RequestInCluster(c.Name, res, inGit, *c.policy); inGit > 0 && inPods > inGit {
			return fmt.Sprintf("has a %s request of %s in Git and of %s in the cluster. Deploy what Git has.",
				res, res.Format(inGit), res.Format(inPods))
		}
		for i := len(history.Requests) - 1; i > 0 && now.Sub(history.Requests[i].Time) < after; i-- {
			if change := history.Requests[i]; change.Requests.Request(res) == inGit && inGit < history.Requests[i-1].Requests.Request(res) {
				return fmt.Sprintf("has a lower %s request that is being watched until %s.", res, words.Minute(change.Time.Add(after)))
			}
		}
	}
	return ""
}
