package gitops

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/snug-k8s/snug/internal/parallel"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// Build decides from usage what each container of the repository at the root of
// fsys should have, and proves the edits that give it that.
// A cluster whose usage cannot be read stops no other: see [Plan.UsageErr].
func Build(ctx context.Context, fsys fs.FS, opts Options) (*Plan, error) {
	r, err := loadToDecide(ctx, fsys, opts)
	if err != nil {
		return nil, err
	}
	if err := r.readUsage(ctx); err != nil {
		return nil, err
	}
	return r.plan(ctx)
}

func loadToDecide(ctx context.Context, fsys fs.FS, opts Options) (*repository, error) {
	if opts.Usage == nil {
		return nil, errors.New("deciding needs gitops.Options.Usage")
	}
	if opts.At.IsZero() {
		opts.At = time.Now().Truncate(time.Second)
	}
	return load(ctx, fsys, opts)
}

// plan decides for the selected workloads, and proves the edits.
func (r *repository) plan(ctx context.Context) (*Plan, error) {
	if err := r.readMerged(ctx); err != nil {
		return nil, err
	}
	if err := r.prepare(ctx, r.selected); err != nil {
		return nil, err
	}
	entries, err := r.decideAgain(ctx)
	if err != nil {
		return nil, err
	}
	plan := r.newPlan(r.opts.At.UTC())
	plan.Containers = entries
	if err := plan.prove(ctx, r.decideAgain); err != nil {
		return nil, err
	}
	plan.priceRemedies()
	return plan, nil
}

// prepare finds what a decision needs of some workloads, beside their usage.
func (r *repository) prepare(ctx context.Context, workloads []*workload) error {
	for _, w := range workloads {
		w.prepared = true
	}
	r.findNeighbours(workloads)
	return r.judgeMerged(ctx, workloads, func(error) bool { return false })
}

// decideAgain is decideAll, after reading what is needed of the workloads that have been selected since.
func (r *repository) decideAgain(ctx context.Context) ([]Container, error) {
	r.selectStages()
	added := slices.DeleteFunc(slices.Clone(r.selected), func(w *workload) bool { return w.prepared })
	if len(added) == 0 {
		return r.decideAll(ctx)
	}
	// Choosing one of several apps that render a workload says whose usage that is, so only the others are ambiguous.
	markAmbiguous(r.selected, added)
	if err := r.readUsageOf(ctx, added); err != nil {
		return nil, err
	}
	if err := r.prepare(ctx, added); err != nil {
		return nil, err
	}
	slices.SortStableFunc(r.selected, func(a, b *workload) int { return strings.Compare(a.app.Name, b.app.Name) })
	return r.decideAll(ctx)
}

// decideAll returns the entries of the selected workloads, as they would be if every edit were possible.
func (r *repository) decideAll(ctx context.Context) ([]Container, error) {
	r.findWaits()
	if err := parallel.Each(ctx, parallel.Cores(), r.selected, r.decide); err != nil {
		return nil, err
	}
	count := 0
	for _, w := range r.selected {
		count += len(w.containers)
	}
	entries := make([]Container, 0, count)
	for _, w := range r.selected {
		w.decided = true
		for _, c := range w.containers {
			entry := c.decidedEntry(w.decisions)
			r.finishEntry(c, &entry)
			c.remember(entry)
			if c.reader == sharedOnly {
				c.keepToShared(&entry)
			}
			if !w.leftOut || c.reader != notRead {
				entries = append(entries, entry)
			}
		}
	}
	r.markFirst(entries)
	return entries, nil
}

// decide changes only the workload, so several can run at once.
func (r *repository) decide(_ context.Context, w *workload) error {
	w.decisions = recommend.Decide(r.input(w))
	for i := range w.decisions {
		if !w.explained {
			w.decisions[i].Steps = nil
		}
	}
	return nil
}

func (r *repository) input(w *workload) recommend.Input {
	return recommend.Input{
		ID: w.ID, Pod: w.Pod, Usage: w.usage.Whole(), Constraints: *w.constraints, Settings: w.settings,
		Policy: w.policyOf, Now: r.opts.At, Explain: w.explained,
		Merged: func(container string, res size.Resource) recommend.Merged { return r.mergedInto(w, container, res) },
	}
}

func (w *workload) policyOf(name string) recommend.Policy {
	for _, c := range w.containers {
		if c.Name == name {
			return *c.policy
		}
	}
	return recommend.DefaultPolicy()
}

// decidedEntry returns the container's entry with its decision, which is among those for its pod.
func (c *container) decidedEntry(decisions []recommend.Decision) Container {
	w, entry := c.workload, c.entry()
	entry.Action = recommend.Keep
	entry.setHistory(w.usage)
	i := slices.IndexFunc(decisions, func(d recommend.Decision) bool { return d.Container == entry.Container })
	if i < 0 {
		return entry
	}
	d := decisions[i]
	entry.Action, entry.Urgent = d.Action, d.Urgent
	entry.Reasons, entry.HeldBy = d.Reasons, d.HeldBy
	entry.Recommended, entry.Usage = d.Recommended, d.Summary
	entry.Running, entry.Floor, entry.SetInCluster = d.Running, d.Floor, d.SetInCluster
	if d.Action == recommend.Change {
		entry.Proposed, entry.Retargets = d.Proposed, d.Retargets
		entry.Heaps, entry.ExactHeaps = d.Heaps, d.HeapStays
	}
	if d.Summary != nil {
		entry.Replicas = math.Round(d.Summary.MeanPods*100) / 100
	}
	entry.Steps = d.Steps
	i = slices.IndexFunc(entry.Reasons, func(why recommend.Reason) bool { return why.Code == recommend.CodeNoUsage })
	if i >= 0 && w.usage == nil && w.ID.Namespace == "default" {
		entry.Reasons[i].Text += " " + namespaceHint + "."
	}
	return entry
}

// finishEntry adds what the recommender does not know of: warnings, obstacles and, if nothing holds the entry, its resizePolicy.
func (r *repository) finishEntry(c *container, entry *Container) {
	w := c.workload
	c.holdIfUnread(entry)
	r.noteRevert(entry)
	entry.Reasons = append(entry.Reasons, c.actuatorWarnings(r.opts.PolicyHash)...)
	switch obstacles := r.obstacles(c); {
	case len(obstacles) > 0 && (entry.Changes() || w.Hold == nil || w.unmapped()):
		entry.hold(obstacles...)
	case len(obstacles) > 0: // It cannot be edited and needs no edit, which is not worth a hold.
		entry.Reasons = slices.Concat(entry.Reasons, obstacles)
	case entry.Action != recommend.Hold && c.policy.Mode != recommend.ModeOff && r.opts.ResizePolicy != nil && c.canGainResizePolicy():
		entry.ResizePolicy = r.opts.ResizePolicy(w.ID, w.scopedAnnotations(), entry.Container)
	}
}

// actuatorWarnings say what may keep a proposal from being what the container's pods run.
func (c *container) actuatorWarnings(policyHash string) []recommend.Reason {
	if c.workload.usage == nil || c.Name == size.PodLevel {
		return nil
	}
	optedIn, report := c.policy.ResizesLive(), c.workload.usage.Brief().Actuator
	if report == nil && optedIn {
		return []recommend.Reason{reasonf(CodeUnscraped, "Prometheus has none of the actuator's metrics, so what runs is taken from "+
			"the pods' requests, and a reverted decrease may be proposed again. Scrape the actuator's /metrics.")}
	}
	if report == nil || policyHash == "" || slices.Contains(report.PolicyHashes, policyHash) {
		return nil
	}
	if _, resized := report.Containers[c.Name]; !resized && !optedIn {
		return nil
	}
	return []recommend.Reason{reasonf(CodePolicyDiffers, "The actuator's rules (%.80s) are not these (%s), "+
		"so pods and Git may not converge. Give both the same .snug.yaml.", strings.Join(report.PolicyHashes, ", "), policyHash)}
}
