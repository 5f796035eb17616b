package forgeapi

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"
)

var (
	// autoMergeStop matches GitLab's notes on the end of an auto-merge, with or without a merge train.
	autoMergeStop = regexp.MustCompile(`^((cancell?ed|aborted) (the )?automatic |removed this merge request from the merge train)`)
	// afterPush is the reason in such a note. A push to the base ends auto-merge if the project allows only fast-forwards.
	afterPush = regexp.MustCompile(`(source|target) branch was updated`)
)

// autoMerge does not count the stop that follows a push: nobody chose it, and other forges have none.
func (g *gitlabAPI) autoMerge(ctx context.Context, number int) (AutoMerge, error) {
	raw, err := g.mergeRequest(ctx, number)
	if err != nil {
		return AutoMerge{}, err
	}
	state := AutoMerge{On: raw.MergeWhenPipelineSucceeds, Mine: raw.MergeWhenPipelineSucceeds && g.isMyUser(raw.MergeUser)}
	notes, err := g.notes(ctx, number)
	for _, n := range notes {
		if n.System && autoMergeStop.MatchString(n.Body) && !afterPush.MatchString(n.Body) {
			state.Stops++
		}
	}
	return state, err
}

// mergeRules names no method, which is the project's to choose.
func (g *gitlabAPI) mergeRules(ctx context.Context, base string) (MergeRules, error) {
	project, err := g.project(ctx)
	if err != nil || project.OnlyAllowMergeIfPipelineSucceeds {
		return MergeRules{required: true}, err
	}
	rules, err := gitlabPages(func(page gitlab.ListOptions) ([]*gitlab.ProjectApprovalRule, *gitlab.Response, error) {
		options := &gitlab.GetProjectApprovalRulesListsOptions{ListOptions: page}
		return g.client.Projects.GetProjectApprovalRules(g.path, options, gitlab.WithContext(ctx))
	})
	if err != nil && status(err) != http.StatusNotFound && status(err) != http.StatusForbidden { // the Free tier has none
		return MergeRules{}, err
	}
	if !slices.ContainsFunc(rules, func(rule *gitlab.ProjectApprovalRule) bool { return requiresApproval(rule, base) }) {
		return MergeRules{}, refuse("the base branch requires no check and no review, so nothing would decide on the merge: " +
			`turn on "Pipelines must succeed" under Settings > Merge requests, or require an approval there`)
	}
	return MergeRules{required: true}, nil
}

// requiresApproval leaves out the rules that apply only after a scan has found something.
func requiresApproval(rule *gitlab.ProjectApprovalRule, base string) bool {
	isBase := func(branch *gitlab.ProtectedBranch) bool {
		return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(branch.Name), `\*`, ".*") + "$").MatchString(base)
	}
	applies := len(rule.ProtectedBranches) == 0 && !rule.AppliesToAllProtectedBranches || slices.ContainsFunc(rule.ProtectedBranches, isBase)
	return rule.ApprovalsRequired > 0 && rule.RuleType != "report_approver" && applies
}

// notYetStatuses are those of a merge request that GitLab has yet to find free of conflicts.
var notYetStatuses = []string{"preparing", "unchecked", "checking", "approvals_syncing", "conflict"}

// enableAutoMerge looks first, since the same request merges at once if GitLab sees nothing to wait for.
func (g *gitlabAPI) enableAutoMerge(ctx context.Context, number int, commit string, _ MergeRules) error {
	errMayNotMerge := refuse("snug's account may not merge into the base: " +
		`add its role to "Allowed to merge" of the protected branch, or give it the role Maintainer`)
	raw, err := g.mergeRequest(ctx, number)
	switch {
	case err != nil:
		return err
	case raw.Draft:
		return ErrDraft
	case !raw.User.CanMerge:
		return errMayNotMerge
	case raw.SHA != commit, slices.Contains(notYetStatuses, raw.DetailedMergeStatus):
		return errNotYet
	case raw.DetailedMergeStatus == "mergeable":
		return refuse("GitLab sees no requirement left to wait for, so merge it yourself")
	case raw.DetailedMergeStatus == "need_rebase":
		return refuse("the project's merge method needs a rebase, so rebase and merge it yourself")
	}
	request := &gitlab.AcceptMergeRequestOptions{SHA: &commit, AutoMerge: new(true)}
	request.MergeWhenPipelineSucceeds = new(true) //nolint:staticcheck // before 17.11 GitLab knows only this name, and would try to merge
	answer, err := fromGitLab(g.client.MergeRequests.AcceptMergeRequest(g.path, int64(number), request, gitlab.WithContext(ctx)))
	switch code := status(err); {
	case code == http.StatusUnauthorized: // the token has just worked
		return errMayNotMerge
	case code == http.StatusConflict:
		return errNotYet
	case code == http.StatusUnprocessableEntity: // some versions try to merge once the pipeline has passed, whatever else is missing
		return refuse(fmt.Sprintf("GitLab tried to merge at once, and could not in the state %s, so merge it yourself", raw.DetailedMergeStatus))
	case code == http.StatusMethodNotAllowed, code == http.StatusNotAcceptable,
		err == nil && !answer.MergeWhenPipelineSucceeds && answer.State == "opened":
		return refuse(fmt.Sprintf("GitLab does not take it in the state %s: see what the merge request waits for, and run again",
			raw.DetailedMergeStatus))
	}
	return err
}

// disableAutoMerge looks afterwards, since GitLab answers 201 even if it failed.
func (g *gitlabAPI) disableAutoMerge(ctx context.Context, number int, _ AutoMerge) error {
	//nolint:staticcheck // Its successor is missing from sites before GitLab 19.5.
	_, err := fromGitLab(g.client.MergeRequests.CancelMergeWhenPipelineSucceeds(g.path, int64(number), gitlab.WithContext(ctx)))
	if err != nil {
		return err
	}
	raw, err := g.mergeRequest(ctx, number)
	if err == nil && (raw.MergeWhenPipelineSucceeds || raw.State != "opened") {
		return rejected("GitLab has not turned it off, and may be merging: run again")
	}
	return err
}
