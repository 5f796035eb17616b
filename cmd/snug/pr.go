package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/spf13/cobra"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/forge"
	"github.com/snug-k8s/snug/gitops/pr"
	"github.com/snug-k8s/snug/internal/badinput"
	"github.com/snug-k8s/snug/internal/gitrepo"
	"github.com/snug-k8s/snug/internal/reason"
	"github.com/snug-k8s/snug/internal/workspace"
)

type prOptions struct {
	commonOptions
	forgeOptions
	repo   string
	dryRun bool
}

func newPRCommand(p *process) *cobra.Command {
	var o prOptions
	cmd := &cobra.Command{
		Use:   "pr [DIR]",
		Short: "Open, update and close pull requests",
		Long: `Plans on the head of the remote's base branch, and keeps one pull request for
each app that needs a change, as pullRequests in .snug.yaml says. The checkout is
not touched.

The token is SNUG_TOKEN, or else GITHUB_TOKEN, or on GitLab GITLAB_TOKEN. It must be
allowed to write contents and pull requests, which on GitLab is the scope api.
For a GitHub App, set SNUG_APP_ID and SNUG_APP_KEY_FILE instead.
An SSH remote uses SNUG_SSH_KEY_FILE, or else the SSH agent.`,
		Example: `  snug pr --dry-run
  snug pr --repo https://github.com/acme/fleet apps/prod`,
		Args: cobra.MaximumNArgs(1),
		RunE: parseAndRun(p, &o),
	}
	o.addFlags(cmd)
	o.addAllFlag(cmd)
	cmd.Flags().StringVar(&o.repo, "repo", "", "fetch the repository at `URL`, with no checkout; DIR is then a directory in it")
	o.addForgeFlags(cmd)
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "show what would be done, and write nothing")
	return cmd
}

func (o *prOptions) parse(p *process, args []string) error {
	if err := o.commonOptions.parse(p, args); err != nil {
		return err
	}
	if o.repo == "" {
		return o.parseForge(p, o.remote())
	}
	remote, err := gitrepo.ParseRemote(o.repo)
	if err != nil {
		return badinput.Errorf("--repo: %w", err)
	}
	return o.parseForge(p, &remote)
}

func (o *prOptions) run(ctx context.Context, p *process) error {
	w, remote, err := o.locate()
	if err != nil {
		return err
	}
	host, token, err := o.openForge(ctx, p, remote)
	if err != nil {
		return err
	}
	w.Origin.URLs = append(w.Origin.URLs, remote.String())
	settings := pr.SettingsOf((*gitops.Checkout)(w.Handle()))
	plan := func(ctx context.Context, files fs.FS, base string) (*gitops.Plan, error) {
		w.Origin.Branch = base // pull requests go there, whichever branch is checked out
		return o.plan(ctx, p, w, files)
	}
	address := remote.Address()
	if o.dryRun && token == "" { // a job's token may fetch, and the runner keeps it out of the address
		address = remote.AddressWith(o.forge.Job.Credentials(remote))
	}
	done := p.progress.Begin("Working with " + remote.String())
	result, err := pr.Run(ctx, pr.Options{
		Repository: address, Base: cmp.Or(o.base, w.Config.PullRequests.Base), Forge: host,
		Token: token, SSHKeyFile: o.forge.GitCredentials(token).SSHKeyFile, Settings: settings, Plan: plan,
		Narrowed: o.app != "" || o.clusters != "" || o.namespace != "" || w.Dir != ".",
		DryRun:   o.dryRun, Now: p.now(),
	})
	done()
	if result == nil {
		return err
	}
	err = errors.Join(err, result.Plan.UsageErr())
	if len(result.PullRequests) == 0 && err == nil {
		p.statusf(o.forge.Kind.Say("No pull request is needed.%s"), waiting(result.Plan))
	}
	result.Brief = !o.listAll
	err = errors.Join(err, o.print(p, result))
	o.warn(p, result.Warnings)
	return errors.Join(err, p.step.ReportPullRequests(result))
}

// waiting is a further sentence if some changes will follow by themselves, or "".
func waiting(plan *gitops.Plan) string {
	waits := func(c gitops.Container) bool { return slices.ContainsFunc(c.HeldBy, reason.Waits.Includes) }
	if !slices.ContainsFunc(plan.Containers, waits) {
		return ""
	}
	return " Some changes wait for an earlier one: snug plan says which."
}

// locate finds the remote, DIR's place in it, and any configuration on disk.
func (o *prOptions) locate() (*workspace.Workspace, gitrepo.Remote, error) {
	if o.repo == "" {
		w, err := o.openWorkspace()
		if err != nil {
			return nil, gitrepo.Remote{}, err
		}
		remote, err := gitrepo.RemoteOf(w.Root)
		return w, remote, err
	}
	remote, err := gitrepo.ParseRemote(o.repo)
	if err != nil {
		return nil, remote, err
	}
	w, err := workspace.Remote(o.dir, o.configFile, &o.usage)
	return w, remote, err
}

// openForge returns a host that is not set where only branches can be handled.
func (o *prOptions) openForge(ctx context.Context, p *process, remote gitrepo.Remote) (host *forge.Host, token string, err error) {
	switch {
	case o.forge.Site(remote) == "":
		p.statusf("The remote is a directory and there is no --forge-url, so branches are pushed without pull requests.")
		return nil, "", nil
	case o.dryRun && !o.forge.CanSignIn():
		const text = "Neither SNUG_TOKEN nor %s is set, so existing pull requests are not taken into account."
		p.statusf(o.forge.Kind.Say(text), o.forge.Kind.TokenVariable)
		return (*forge.Host)(o.forge.Kind.Unset()), "", nil
	}
	return o.forge.Connect(ctx, remote)
}

func (o *prOptions) plan(ctx context.Context, p *process, w *workspace.Workspace, files fs.FS) (*gitops.Plan, error) {
	if info, err := fs.Stat(files, w.Dir); err != nil || !info.IsDir() {
		return nil, badinput.Errorf("the remote's base branch has no directory %s: push it first, or check DIR and --base", w.Dir)
	}
	o.usage.ForNow = true
	plan, err := gitops.Build(ctx, files, o.gitopsOptions(p, w))
	if err != nil {
		return nil, err
	}
	warnOfRules(p, w.Config, plan)
	return plan, o.checkApps(p, plan)
}

func (o *prOptions) print(p *process, result *pr.Result) error {
	switch o.output {
	case formatJSON:
		return printUnescapedJSON(p, result)
	case formatMarkdown:
		return result.WriteMarkdown(p.stdout)
	}
	return result.WriteTable(p.stdout)
}
