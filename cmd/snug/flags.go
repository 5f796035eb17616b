package main

import (
	"errors"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/snug-k8s/snug/internal/config"
	"github.com/snug-k8s/snug/internal/snapshot"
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
	dir        string // the DIR argument
	configFile string
	prometheus string
	usageFile  string
	snapshot   *snapshot.Snapshot // what usageFile holds
	at         time.Time          // zero: now
	app        string
	namespace  string
	base       string
	offline    bool
	strict     bool
	output     format
	forNow     bool // usage is neither replayed nor saved, so less of it is read

	asked func(selector string) // hears what is read from Prometheus
	note  string                // heads the page of -o html

	finder  finder
	atText  string
	formats []format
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

// addUsageFlags adds --prometheus, --at and --usage.
func (o *commonOptions) addUsageFlags(cmd *cobra.Command) {
	o.addServerFlags(cmd)
	// An unset variable in a script must not send the run to a server.
	cmd.Flags().Func("usage", "read usage from the snapshot in `FILE`, in place of Prometheus", func(file string) error {
		if o.usageFile = file; file == "" {
			return errors.New("give a file that snug snapshot wrote")
		}
		return nil
	})
}

// addServerFlags adds --prometheus and --at.
func (o *commonOptions) addServerFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.prometheus, "prometheus", "", "`URL` of Prometheus, in place of prometheus.url")
	cmd.Flags().StringVar(&o.atText, "at", "", "end of the usage window, as an RFC 3339 `TIME` (default now)")
}

// addRepositoryFlags adds --app, --base, --offline and --strict.
func (o *commonOptions) addRepositoryFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.app, "app", "", "only apps whose name matches `GLOB`")
	cmd.Flags().StringVar(&o.base, "base", "", "`BRANCH` that edits are merged into (default the remote's default branch)")
	cmd.Flags().BoolVar(&o.offline, "offline", false, "take remote charts and bases from the cache only")
	cmd.Flags().BoolVar(&o.strict, "strict", false, "fail if any app does not render")
}

// addOutputFlag adds -o. The first format is the default.
func (o *commonOptions) addOutputFlag(cmd *cobra.Command, formats ...format) {
	o.formats = formats
	cmd.Flags().StringVarP((*string)(&o.output), "output", "o", string(formats[0]), "`FORMAT`: "+strings.Join(o.formatNames(), ", "))
	// It fails only for a flag that is missing or has a completion.
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(o.formatNames(), cobra.ShellCompDirectiveNoFileComp))
}

func (o *commonOptions) formatNames() (names []string) {
	for _, f := range o.formats {
		names = append(names, string(f))
	}
	return names
}

// parse checks the flags, and takes DIR from the arguments.
func (o *commonOptions) parse(args []string) (err error) {
	if o.dir = "."; len(args) > 0 {
		o.dir = args[0]
	}
	if o.formats != nil && !slices.Contains(o.formats, o.output) {
		return usageErrorf("-o %q is not a format: use one of %s", o.output, strings.Join(o.formatNames(), ", "))
	}
	if o.atText != "" {
		if o.at, err = time.Parse(time.RFC3339, o.atText); err != nil {
			return usageErrorf("--at %q is not an RFC 3339 time: write it like 2026-01-31T12:00:00Z", o.atText)
		}
	}
	if _, err := path.Match(o.app, ""); err != nil {
		return usageErrorf("--app %q is not a glob: write it like 'shop-*'", o.app)
	}
	if _, err := path.Match(o.namespace, ""); err != nil {
		return usageErrorf("--namespace %q is not a glob: write it like 'shop-*'", o.namespace)
	}
	// The message does not repeat the URL, which may hold a password.
	if u, err := url.Parse(o.prometheus); o.prometheus != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		return usageErrorf("--prometheus is not an HTTP URL: write it like http://prometheus:9090")
	}
	return o.loadSnapshot()
}

// end returns the end of the usage window. A fresh snapshot brings its own, so
// that it gives the plan that the server would have given.
func (o *commonOptions) end(p *process) time.Time {
	now := p.now().Truncate(time.Second)
	switch {
	case !o.at.IsZero():
		return o.at
	case o.snapshot != nil && o.snapshot.Doubt(now) == "":
		return o.snapshot.At
	}
	return now
}
