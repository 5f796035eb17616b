package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/badinput"
	"github.com/snug-k8s/snug/internal/command/gitlabci"
	"github.com/snug-k8s/snug/internal/command/history"
	"github.com/snug-k8s/snug/internal/command/login"
	"github.com/snug-k8s/snug/internal/config"
	"github.com/snug-k8s/snug/internal/forgeapi"
	"github.com/snug-k8s/snug/internal/gitrepo"
	"github.com/snug-k8s/snug/internal/usage"
	"github.com/snug-k8s/snug/internal/workspace"
)

// A format is a value of -o.
type format string

const (
	formatTable    format = "table"
	formatJSON     format = "json"
	formatMarkdown format = "markdown"
	formatHTML     format = "html"
)

// commonOptions are the flags that commands share. A command adds the groups
// that it needs, and calls parse before it runs.
type commonOptions struct {
	dir        string       // the DIR argument
	name       workloadName // the NAME argument
	configFile string
	usage      usage.Source
	app        string
	clusters   string // a glob, unlike the one cluster that a live command names
	namespace  string
	base       string
	offline    bool
	strict     bool
	listAll    bool
	output     format

	search  kubeconfigOptions // where Prometheus is looked for
	job     gitlabci.Job
	atText  string
	formats []string // those that -o takes
}

// addFlags adds every common flag, with more formats for -o if the command has them.
func (o *commonOptions) addFlags(cmd *cobra.Command, more ...format) {
	o.addConfigFlags(cmd)
	o.addUsageFlags(cmd)
	o.addFinderFlags(cmd)
	o.addRepositoryFlags(cmd)
	o.addOutputFlag(cmd, append([]format{formatTable, formatJSON, formatMarkdown}, more...)...)
}

// addConfigFlags adds --config and --namespace.
func (o *commonOptions) addConfigFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.configFile, "config", "", "configuration `FILE` (default "+config.FileName+")")
	cmd.Flags().StringVarP(&o.namespace, "namespace", "n", "", "only workloads whose namespace matches `GLOB`")
}

// addUsageFlags adds --prometheus, --at, --no-cache and --usage.
func (o *commonOptions) addUsageFlags(cmd *cobra.Command) {
	o.addServerFlags(cmd)
	// An unset variable in a script must not send the run to a server.
	cmd.Flags().Func("usage", "read usage from the snapshot in `FILE`, in place of Prometheus", func(file string) error {
		o.usage.SnapshotFile = file
		if file == "" {
			return errors.New("give a file that snug snapshot wrote")
		}
		return nil
	})
}

// addServerFlags adds --prometheus, --at and --no-cache.
func (o *commonOptions) addServerFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.usage.URL, "prometheus", "", "`URL` of Prometheus, in place of prometheus.url")
	cmd.Flags().StringVar(&o.atText, "at", "", "end of the usage window, as an RFC 3339 `TIME` (default now)")
	cmd.Flags().BoolVar(&o.usage.NoCache, "no-cache", false, "read the whole window, and keep no usage for later")
}

// addFinderFlags adds --kubeconfig and --context to a command that has no other use for a cluster.
func (o *commonOptions) addFinderFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.search.kubeconfig, "kubeconfig", "",
		"kubeconfig `FILE`, to find Prometheus if it has no URL (default as for kubectl)")
	cmd.Flags().StringVar(&o.search.context, "context", "", "`NAME` of the kubeconfig's context")
}

// addRepositoryFlags adds --app, --cluster, --base, --offline and --strict.
func (o *commonOptions) addRepositoryFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.app, "app", "", "only apps whose name matches `GLOB`")
	if cmd.Flags().Lookup("cluster") == nil { // restore has one for pods too
		cmd.Flags().StringVar(&o.clusters, "cluster", "", "only apps whose cluster matches `GLOB`")
	}
	cmd.Flags().StringVar(&o.base, "base", "", "`BRANCH` that edits are merged into (default the remote's default branch)")
	o.addOfflineFlag(cmd)
	cmd.Flags().BoolVar(&o.strict, "strict", false, "fail if any app does not render")
}

func (o *commonOptions) addAllFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.listAll, "all", false, "list everything, in place of a count and an example for each cause")
}

func (o *commonOptions) addOfflineFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.offline, "offline", false, "take remote charts and bases from the cache only")
}

// addOutputFlag adds -o. The first format is the default.
func (o *commonOptions) addOutputFlag(cmd *cobra.Command, formats ...format) {
	for _, f := range formats {
		o.formats = append(o.formats, string(f))
	}
	cmd.Flags().StringVarP((*string)(&o.output), "output", "o", string(formats[0]), "`FORMAT`: "+strings.Join(o.formats, ", "))
	// It fails only for a flag that is missing or has a completion.
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(o.formats, cobra.ShellCompDirectiveNoFileComp))
}

// parse checks the flags, and takes DIR from the arguments.
func (o *commonOptions) parse(p *process, args []string) (err error) {
	o.dir, o.job = ".", gitlabci.Current(p.getenv)
	if len(args) > 0 {
		o.dir = args[0]
	}
	if o.formats != nil && !slices.Contains(o.formats, string(o.output)) {
		return badinput.Errorf("-o %q is not a format: use one of %s", o.output, strings.Join(o.formats, ", "))
	}
	if o.atText != "" {
		o.usage.At, err = time.Parse(time.RFC3339, o.atText)
		if err != nil {
			return badinput.Errorf("--at %q is not an RFC 3339 time: write it like 2026-01-31T12:00:00Z", o.atText)
		}
	}
	if _, err := path.Match(o.app, ""); err != nil {
		return badinput.Errorf("--app %q is not a glob: write it like 'shop-*'", o.app)
	}
	if _, err := path.Match(o.clusters, ""); err != nil {
		return badinput.Errorf("--cluster %q is not a glob: write it like 'prod-*'", o.clusters)
	}
	if _, err := path.Match(o.namespace, ""); err != nil {
		return badinput.Errorf("--namespace %q is not a glob: write it like 'shop-*'", o.namespace)
	}
	// The message does not repeat the URL, which may hold a password.
	u, err := url.Parse(o.usage.URL)
	if o.usage.URL != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		return badinput.Errorf("--prometheus is not an HTTP URL: write it like http://prometheus:9090")
	}
	if o.usage.SnapshotFile != "" && o.usage.URL != "" {
		return badinput.Errorf("--usage takes the place of --prometheus: give one of them")
	}
	o.usage.Now, o.usage.Warn, o.usage.Progress = p.now, p.warning, p.progress.ReadingUsage
	o.usage.Finder, o.usage.Cache = o.search.finder(p), true
	if err := o.usage.LoadSnapshot(); err != nil {
		return fmt.Errorf("--usage %w", err)
	}
	return nil
}

// parseNamed is parse for a command whose first argument is NAME.
func (o *commonOptions) parseNamed(p *process, args []string) (err error) {
	if err := o.parse(p, args[min(len(args), 1):]); err != nil {
		return err
	}
	o.name, err = parseName(args, o.namespace)
	return err
}

func (o *commonOptions) openWorkspace() (*workspace.Workspace, error) {
	w, err := workspace.Open(o.dir, o.configFile, &o.usage)
	if err == nil {
		w.Origin.Branch = cmp.Or(w.Origin.Branch, o.job.DefaultBranchOf(w.Root))
	}
	return w, err
}

// remote is that of the checkout around DIR, or nil. A command that needs one says later what is wrong.
func (o *commonOptions) remote() *gitrepo.Remote {
	w, err := workspace.Locate(o.dir, &o.usage)
	if err != nil {
		return nil
	}
	remote, err := gitrepo.RemoteOf(w.Root)
	if err != nil {
		return nil
	}
	return &remote
}

// gitopsOptions puts the flags over what [gitops.Open] gives.
func (o *commonOptions) gitopsOptions(p *process, w *workspace.Workspace) gitops.Options {
	opts := (*gitops.Checkout)(w.Handle()).Options()
	o.applyFlags(p, &opts)
	return opts
}

func (o *commonOptions) applyFlags(p *process, opts *gitops.Options) {
	opts.App, opts.Cluster, opts.Namespace = o.app, o.clusters, o.namespace
	opts.BriefHistory = true
	opts.Render.Branch = cmp.Or(o.base, opts.Render.Branch)
	opts.Render.Offline, opts.Render.Runaway, opts.Render.Progress = o.offline, abort, p.progress.Begin
}

// forgeOptions choose the code host, for each command that talks to one.
type forgeOptions struct {
	kind     string
	kindFlag *pflag.Flag
	forge    login.Forge // complete after parseForge
}

func (o *forgeOptions) addForgeFlags(cmd *cobra.Command) {
	o.addKindFlag(cmd, "`KIND` of forge")
	cmd.Flags().StringVar(&o.forge.URL, "forge-url", "", "`URL` of the forge or its API (default from the remote's address)")
}

func (o *forgeOptions) addKindFlag(cmd *cobra.Command, usage string) {
	cmd.Flags().StringVar(&o.kind, "forge", forgeapi.Kinds()[0].Name, usage+": "+forgeChoices()+"; gitlab is inferred where certain")
	o.kindFlag = cmd.Flags().Lookup("forge")
}

func forgeChoices() string {
	var choices []string
	for _, kind := range forgeapi.Kinds() {
		choice := kind.Name
		if kind.Also != "" {
			choice += " (also for " + kind.Also + ")"
		}
		choices = append(choices, choice)
	}
	return strings.Join(choices, ", or ")
}

// parseForge infers what the flags leave out from the remote, which may be nil.
func (o *forgeOptions) parseForge(p *process, remote *gitrepo.Remote) error {
	i := slices.IndexFunc(forgeapi.Kinds(), func(kind *forgeapi.Kind) bool { return kind.Name == o.kind })
	if i < 0 {
		return badinput.Errorf("--forge %q is not supported: use %s", o.kind, forgeChoices())
	}
	if o.kindFlag.Changed {
		o.forge.Kind = forgeapi.Kinds()[i]
	}
	o.forge.Getenv = p.getenv
	o.forge.Infer(remote)
	o.forge.Waiting = func(pause time.Duration, why string) {
		p.statusf("Trying again in %s, as %s.", pause.Round(time.Millisecond), why)
	}
	return nil
}

func (o *forgeOptions) merged(p *process) history.Merged {
	return history.Merged{Forge: o.forge, Now: p.now(), Warn: p.warning}
}
