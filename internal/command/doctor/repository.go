package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/forge"
	"github.com/snug-k8s/snug/internal/cause"
	"github.com/snug-k8s/snug/internal/command/login"
	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/internal/forgeapi"
	"github.com/snug-k8s/snug/internal/gitrepo"
	"github.com/snug-k8s/snug/internal/workspace"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// checkRepository checks a scan.
func checkRepository(plan *gitops.Plan) []Check {
	failed := plan.Failed()
	apps := passed("repository", "%d of %d apps render, with %d containers.",
		len(plan.Apps)-len(failed), len(plan.Apps), len(plan.Containers))
	if len(failed) > 0 {
		item := func(app gitops.App) string { return app.Name + ": " + app.Error }
		apps.Status, apps.Items = Warning, convert.Slice(failed, item)
		for _, group := range cause.Group(failed, func(app gitops.App) string { return cause.Of(app.Error, app.Name) }) {
			apps.byCause = append(apps.byCause, convert.Slice(group, item))
		}
		apps.Fix = "The others are sized all the same. Mend these, or exclude in .snug.yaml those that run nowhere."
	}
	if len(failed) == len(plan.Apps) {
		apps.Status = Failed
		if len(failed) > 0 {
			apps.Fix = "Mend those apps, or list the ones to size under apps in .snug.yaml."
		}
	}
	var twins []string
	for _, c := range plan.Containers {
		if slices.ContainsFunc(c.Reasons, func(r recommend.Reason) bool { return r.Code == gitops.CodeAmbiguous }) {
			twins = append(twins, c.ID().String())
		}
	}
	twins = slices.Compact(slices.Sorted(slices.Values(twins)))
	if len(twins) == 0 {
		return []Check{apps}
	}
	return []Check{apps, {Name: "ambiguity", Status: Warning, Items: twins,
		Text: fmt.Sprintf("Workloads that several apps render in one cluster are held: %d.", len(twins)),
		Fix:  "Give each app its cluster: snug scan shows the lines for .snug.yaml."}}
}

// podOwners maps each rendered workload of a cluster to the owners that its pods have in the metrics.
type podOwners map[size.WorkloadID][]size.WorkloadID

// workloadsOf returns a scan's workloads by cluster.
func workloadsOf(plan *gitops.Plan) map[string]podOwners {
	all := map[string]podOwners{}
	for _, c := range plan.Containers {
		if all[c.Cluster] == nil {
			all[c.Cluster] = podOwners{}
		}
		all[c.Cluster][c.ID()] = plan.Owners(c)
	}
	return all
}

func (w podOwners) owners() []size.WorkloadID {
	var ids []size.WorkloadID
	for _, owners := range w {
		ids = append(ids, owners...)
	}
	return slices.Compact(slices.SortedFunc(slices.Values(ids), size.WorkloadID.Compare))
}

// ids returns the workloads and their pods' owners.
func (w podOwners) ids() []size.WorkloadID { return slices.AppendSeq(w.owners(), maps.Keys(w)) }

// tokenFix is the remedy for a token that cannot sign in.
func tokenFix(kind *forgeapi.Kind) string {
	return "Check --forge and --forge-url, and " + kind.TokenRemedy() + "."
}

// checkForge signs in, if there is a token and a remote to try it on.
func checkForge(ctx context.Context, w *workspace.Workspace, f login.Forge) []Check {
	if !f.CanSignIn() {
		const text = "No token is set. Only snug pr, and a review that comments, need one."
		return []Check{skipped("token", text, "Set SNUG_TOKEN or "+f.Kind.TokenVariable+".")}
	}
	remote, err := gitrepo.RemoteOf(w.Root)
	if err != nil {
		return []Check{skipped("token", "There is no remote to try the token on.",
			"Run snug doctor in a checkout with a remote named origin.")}
	}
	if f.Site(remote) == "" {
		return []Check{skipped("token", "The remote is a directory.", "Give --forge-url.")}
	}
	host, token, err := f.Connect(ctx, remote)
	if err != nil {
		return []Check{failure("token", err, tokenFix(f.Kind))}
	}
	checks := checkToken(ctx, host, remote, f.GitCredentials(token))
	if isOn := w.Config.PullRequests.Dashboard; isOn != nil && *isOn && checks[0].Status == OK {
		checks = append(checks, checkDashboard(ctx, (*forgeapi.Client)(host)))
	}
	return checks
}

// checkDashboard only warns, as snug pr does.
func checkDashboard(ctx context.Context, client *forgeapi.Client) Check {
	const fix = "Turn on the repository's issues and let the token write them, or take pullRequests.dashboard out of .snug.yaml."
	hasIssues, err := client.HasIssues(ctx)
	if err == nil && !hasIssues {
		return warning("dashboard", "The repository's issues are turned off.", fix)
	}
	if err == nil {
		_, err = client.OwnIssues(ctx, forgeapi.Open)
	}
	if err != nil {
		return warning("dashboard", err.Error()+".", fix)
	}
	return passed("dashboard", "The token reads issues. Only a write can show that it may open one.")
}

// checkToken checks what can be known of the credentials without a write.
func checkToken(ctx context.Context, host *forge.Host, remote gitrepo.Remote, credentials gitrepo.Credentials) []Check {
	client := (*forgeapi.Client)(host)
	kind, repository := client.Kind(), client.Repository()
	if _, err := client.ListOpen(ctx, ""); err != nil {
		return []Check{failure("token", err, tokenFix(kind))}
	}
	const text = "It signs in, and reads the pull requests of %s. Only a write can show that it may open one."
	checks := []Check{passed("token", kind.Say(text), repository)}
	switch grant, err := client.Grant(ctx); {
	case err != nil:
		checks = append(checks, warning("scopes", err.Error()+".", tokenFix(kind)))
	case grant.Lacks != "":
		checks = append(checks, warning("scopes", grant.Text+" "+grant.Lacks, "For snug pr, "+kind.TokenRemedy()+"."))
	case grant.Text != "":
		checks = append(checks, passed("scopes", "%s", grant.Text))
	}
	if remote.IsLocal() {
		return checks
	}
	if err := gitrepo.CheckPush(ctx, remote, credentials); err != nil {
		return append(checks, failure("push", err, "Let the token, or for SSH the key, write to "+repository+"."))
	}
	return append(checks, passed("push", "The remote admits a push to %s. Nothing was sent.", repository))
}
