package pr

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/internal/followup"
	"github.com/snug-k8s/snug/gitops/pr/internal/comment"
	"github.com/snug-k8s/snug/gitops/verify"
	"github.com/snug-k8s/snug/internal/failure"
	"github.com/snug-k8s/snug/internal/forgeapi"
	"github.com/snug-k8s/snug/internal/harm"
	"github.com/snug-k8s/snug/internal/markdown"
	"github.com/snug-k8s/snug/internal/merged"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// This file is about pull requests that have been merged: their verdicts, and the cuts that are taken back.

// listMerged gives the plan the changes in the base. Open pull requests bear on it only if one may be a revert, or a rule waits
// for a cut. The run cannot act on that list, as the plan may take minutes.
func (r *run) listMerged(ctx context.Context, o merged.Options) (*merged.List, error) {
	heads := r.git.heads
	o.Fetched, o.Forge, o.Base = &merged.Fetched{Repo: r.git.repo, Head: heads.Base, At: r.git.at}, r.api, heads.BaseName
	list, err := merged.Read(ctx, o)
	bears := func(branch string) bool { return o.OpenCuts || strings.HasSuffix(branch, urgentSuffix) }
	if err != nil || !r.api.IsSet() || !slices.ContainsFunc(slices.Collect(maps.Keys(heads.Branches)), bears) {
		return list, err
	}
	open, err := r.api.ListOpen(ctx, heads.BaseName)
	for _, p := range open {
		if proposed := parsePull(p).record; proposed != nil {
			list.Open = append(list.Open, proposed.Entries...)
		}
	}
	return list, err
}

// dropRegressed gives up the cuts that snug took back too long ago for the plan to know. Only their pull requests remember.
// A cut that is open has been looked up already.
func (r *run) dropRegressed(ctx context.Context, candidates []gitops.Container, open *record) error {
	for i, c := range candidates {
		e, _ := open.find(c)
		isNew := func(f size.Field) bool { return !slices.Contains(harm.Lowered(e.Old, e.New), f) }
		if !slices.ContainsFunc(harm.Lowered(c.Current, c.Proposed), isNew) {
			continue
		}
		ended, err := r.listEnded(ctx, r.groups.of(c, true).branch(r.groups.base))
		if err != nil {
			return err
		}
		for _, p := range ended {
			if e, _ := p.record.find(c); p.State == forgeapi.Merged && e.Reverts != nil {
				candidates[i] = e.keepAbove(candidates[i])
			}
		}
	}
	return nil
}

// keepAbove gives up the change of each resource that would go under what a revert restored.
func (e entry) keepAbove(c gitops.Container) gitops.Container {
	unused := map[size.Resource]string{size.CPU: recommend.CodeCPUUnused, size.Memory: recommend.CodeMemoryUnused}
	for _, f := range e.Reverts.Fields {
		res := f.Resource()
		if c.Proposed.Get(f) < min(followup.Floor(e.Old, e.New, c.Current, res).Get(f), c.Current.Get(f)) {
			for _, part := range []size.Field{res.Request(), res.Limit()} {
				c.Proposed = withCurrent(c, part)
			}
			c = withoutReasons(c, unused[res])
		}
	}
	return c
}

// isTakenBack reports whether the entry is a revert, and the base has at least the values that it would restore.
func (e entry) isTakenBack(c gitops.Container) bool {
	return e.Reverts != nil && !slices.ContainsFunc(e.Reverts.Fields, func(f size.Field) bool { return c.Current.Get(f) < e.New.Get(f) })
}

// regressions has a quoted list item for each cut that is taken back, with its harm and a link.
func (p proposal) regressions() (items []string) {
	for _, c := range p.changes {
		if !isRevert(c) {
			continue
		}
		cut := "an earlier cut"
		switch r := c.Reverts; {
		case r.URL != "":
			cut = fmt.Sprintf("[%s](%s)", p.forge.Ref(r.PullRequest), markdown.Destination(r.URL))
		case r.Commit != "":
			cut = "commit " + markdown.Text(r.Commit)
		}
		items = append(items, "> - "+p.name(c)+" regressed after "+cut+". Once this is merged, snug does not propose that cut again.\n")
	}
	return items
}

// evidence compares each container that regressed with itself before the cut.
func (p proposal) evidence() (items []string) {
	if p.verdicts == nil {
		return nil
	}
	for _, c := range p.changes {
		for _, v := range p.verdicts.Changes {
			if isRevert(c) && v.State == verify.Regressed && v.App == c.App && v.WorkloadID == c.ID() && v.Container == c.Container {
				v.URL, v.Reasons = "", nil // The link and the reasons have their own places.
				items = append(items, p.name(c)+": "+v.Markdown()+"\n")
			}
		}
	}
	return items
}

// sayVerdicts keeps one comment on each merged pull request that has a verdict.
func (r *run) sayVerdicts(ctx context.Context, result *Result) error {
	if r.verdicts == nil || !r.api.IsSet() {
		return nil
	}
	byNumber := map[int][]verify.Change{}
	for _, c := range r.verdicts.Changes {
		if c.PullRequest != 0 && comment.MayTell(c) {
			byNumber[c.PullRequest] = nil
		}
	}
	for _, c := range r.verdicts.Changes {
		if changes, mayTell := byNumber[c.PullRequest]; mayTell {
			byNumber[c.PullRequest] = append(changes, c)
		}
	}
	return r.warnIfRefused(failure.Each(slices.Sorted(maps.Keys(byNumber)), func(number int) error {
		said, err := r.sayVerdict(ctx, byNumber[number])
		if said != nil && err == nil {
			result.Comments = append(result.Comments, *said)
		}
		return err
	}))
}

// sayVerdict returns nil if the pull request's comment is as it should be.
func (r *run) sayVerdict(ctx context.Context, changes []verify.Change) (*Comment, error) {
	number := changes[0].PullRequest
	all, err := r.api.Comments(ctx, number)
	if err != nil {
		return nil, err
	}
	var old forgeapi.Comment
	if i := slices.IndexFunc(all, func(c forgeapi.Comment) bool { return c.Mine && comment.Is(c.Body) }); i >= 0 {
		old = all[i]
	}
	body, state := comment.Update(old.Body, changes, r.verdicts.Prices.Currency, r.api.Kind().MaxBody)
	if strings.TrimSpace(body) == strings.TrimSpace(old.Body) { // GitLab trims what it keeps
		return nil, nil
	}
	said := &Comment{Number: number, URL: changes[0].URL, State: state, Edited: old.ID != 0}
	switch {
	case r.DryRun:
		return said, nil
	case said.Edited:
		return said, r.api.EditComment(ctx, number, old.ID, body)
	}
	return said, r.api.Comment(ctx, number, body)
}
