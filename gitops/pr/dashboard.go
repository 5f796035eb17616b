package pr

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/pr/internal/dashboard"
	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/internal/forgeapi"
)

// A Dashboard is the result for the issue that sums up the repository. It is never [Pushed].
type Dashboard struct {
	Outcome Outcome `json:"outcome"`
	Reason  string  `json:"reason,omitempty"`
	Number  int     `json:"number,omitempty"`
	URL     string  `json:"url,omitempty"`
	Body    string  `json:"body,omitempty"`
}

// keepDashboard comes last in a run. It returns nil if there is no issue to tell of.
func (r *run) keepDashboard(ctx context.Context, pulls []PullRequest) (*Dashboard, error) {
	if r.settings.Dashboard == nil || !r.api.IsSet() && (!r.DryRun || !*r.settings.Dashboard) {
		return nil, nil
	}
	d, err := r.reconcileDashboard(ctx, pulls)
	if err != nil {
		err = fmt.Errorf("pullRequests.dashboard: %w", err)
		d = &Dashboard{Outcome: Failed, Reason: err.Error()}
	}
	return d, r.warnIfRefused(err)
}

func (r *run) reconcileDashboard(ctx context.Context, pulls []PullRequest) (d *Dashboard, err error) {
	base, isOn := r.git.heads.BaseName, *r.settings.Dashboard
	issue, err := r.findDashboard(ctx, forgeapi.Open)
	if err == nil && issue.Number == 0 && isOn {
		issue, err = r.findDashboard(ctx, forgeapi.Closed)
	}
	if err != nil || issue.Number == 0 && !isOn {
		return nil, err
	}
	d = &Dashboard{Number: issue.Number, URL: issue.URL}
	shown, _ := dashboard.Parse(issue.Title, issue.Body, base)
	switch {
	case shown.Newer:
		d.Outcome, d.Reason = Skipped, "a newer snug wrote it: upgrade this one"
		return d, nil
	case isOn:
		run := dashboard.Run{Base: base, Plan: r.plan, Pulls: r.dashboardPulls(pulls), Verdicts: r.verdicts, Forge: r.api.Kind()}
		d.Body, err = dashboard.Body(shown, run, r.api.Kind().MaxBody)
	default:
		d.Body, err = dashboard.Retired(base)
	}
	state := forgeapi.Open
	switch {
	case errors.Is(err, dashboard.ErrNothingKnown):
		d.Outcome, d.Reason = Skipped, err.Error()
		return d, nil
	case err != nil:
		return nil, err
	case !isOn:
		d.Outcome, state = Closed, forgeapi.Closed
	case issue.State != forgeapi.Open:
		d.Outcome = Opened
	case strings.TrimSpace(strings.ReplaceAll(issue.Body, "\r\n", "\n")) == d.Body:
		d.Outcome = Unchanged
	default:
		d.Outcome = Updated
	}
	switch {
	case r.DryRun || d.Outcome == Unchanged:
	case issue.Number == 0:
		issue, err = r.api.CreateIssue(ctx, dashboard.Title(base), d.Body)
		d.Number, d.URL = issue.Number, issue.URL
	default:
		err = r.api.UpdateIssue(ctx, forgeapi.Issue{Number: issue.Number, State: state, Body: d.Body})
	}
	return d, err
}

// findDashboard returns the oldest, or a zero issue. It closes any other that is open under snug's title, as two runs at once can leave.
func (r *run) findDashboard(ctx context.Context, state forgeapi.State) (first forgeapi.Issue, err error) {
	if !r.api.IsSet() {
		return first, nil
	}
	base := r.git.heads.BaseName
	issues, err := r.api.OwnIssues(ctx, state)
	for _, issue := range issues {
		switch shown, isDashboard := dashboard.Parse(issue.Title, issue.Body, base); {
		case err != nil, !isDashboard:
		case first.Number == 0:
			first = issue
		case state == forgeapi.Open && issue.Title == dashboard.Title(base) && !shown.Newer && !r.DryRun:
			issue.State, issue.Body = forgeapi.Closed, fmt.Sprintf("The dashboard is #%d.", first.Number)
			err = r.api.UpdateIssue(ctx, issue)
		}
	}
	return first, err
}

func (r *run) dashboardPulls(pulls []PullRequest) (all []dashboard.Pull) {
	groups := map[string]group{}
	for _, g := range r.groups.queue(r.open) {
		groups[g.branch(r.groups.base)] = g
	}
	for _, p := range pulls {
		g, open := groups[p.Branch], r.open[p.Branch]
		pull := dashboard.Pull{Name: g.String(), Urgent: p.Urgent, Number: p.Number, URL: p.URL}
		pull.Open = p.Outcome == Opened || p.Outcome != Closed && open != nil
		switch p.Outcome {
		case Skipped:
			pull.Reason = p.Reason
		case Closed: // If it still has changes, it waits for another, as the next run would say.
			pull.Reason, pull.Number, pull.URL = p.Reason, 0, ""
		case Failed: // Its reason may name a server.
			pull.Reason = "snug could not write it; the run's output says why"
		}
		switch {
		case p.Plan != nil:
			pull.Containers = changed(p.Plan.Containers)
		case pull.Open && open != nil && open.record != nil: // What it would save now is not known.
			pull.Containers = convert.Slice(open.record.entries(), func(e entry) gitops.Container { return gitops.Container{Cluster: e.Cluster} })
		case p.Outcome != Closed:
			pull.Containers = slices.DeleteFunc(changed(r.groups.members[g]), func(c gitops.Container) bool { return c.Urgent != g.Urgent })
		}
		all = append(all, pull)
	}
	return all
}

// dashboardText returns a line on the dashboard, and after a dry run what it would say. Both are "" if there is none.
func (r *Result) dashboardText() (status, preview string) {
	d := r.Dashboard
	if d == nil {
		return "", ""
	}
	if r.DryRun && (d.Outcome == Opened || d.Outcome == Updated) {
		preview = strings.TrimSpace(dashboard.Text(d.Body))
	}
	status = "Dashboard: " + r.outcome(PullRequest{Outcome: d.Outcome})
	if d.Outcome == Skipped {
		status += ", as " + d.Reason
	}
	return status + ".", preview
}
