package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/review"
	"github.com/snug-k8s/snug/internal/badinput"
	"github.com/snug-k8s/snug/internal/cause"
	"github.com/snug-k8s/snug/internal/command/branchreview"
	"github.com/snug-k8s/snug/internal/command/gitlabci"
	"github.com/snug-k8s/snug/internal/workspace"
)

type reviewOptions struct {
	commonOptions
	forgeOptions
	target      review.Target
	failOn      string
	codeQuality string
}

func newReviewCommand(p *process) *cobra.Command {
	var o reviewOptions
	cmd := &cobra.Command{
		Use:   "review [DIR] --base REF",
		Short: "Judge the sizing changes in a branch against real usage",
		Long: `Review renders the working tree and its merge base with REF, lists each container whose
resources differ, and judges the new values. Without Prometheus it judges what needs no usage.

The working tree is untrusted: the configuration comes from REF, files that Git ignores are
not read, and only the merge base's hosts are asked and only its repositories get a login.
The checkout is not touched.

In a merge request's pipeline on GitLab, REF is by default the target branch.`,
		Example: `  snug review --base main
  snug review --base origin/main --fail-on risk -o markdown`,
		Args: cobra.MaximumNArgs(1),
		RunE: parseAndRun(p, &o),
	}
	o.addFlags(cmd)
	o.addForgeFlags(cmd)
	cmd.Flags().Func("pull-request", "comment on the pull request with this `NUMBER` (default the CI job's)", o.setNumber)
	cmd.Flags().Lookup("base").Usage = "`REF` to compare with: a branch, remote branch, tag or commit"
	cmd.Flags().StringVar(&o.failOn, "fail-on", "", "exit 3 on a finding of this `SEVERITY` or worse: risk, warning")
	cmd.Flags().StringVar(&o.codeQuality, "code-quality", "", "also write the findings to `FILE`, as a Code Quality report for GitLab")
	return cmd
}

func (o *reviewOptions) setNumber(text string) (err error) {
	o.target.Number, err = strconv.Atoi(text)
	if err != nil || o.target.Number <= 0 {
		return errors.New("give the pull request's number, such as 42")
	}
	return nil
}

func (o *reviewOptions) parse(p *process, args []string) error {
	o.target.Started = p.now()
	if err := o.commonOptions.parse(p, args); err != nil {
		return err
	}
	o.usage.Cache = false // so that a head can neither write nor supply what other runs go by
	if err := o.parseForge(p, o.remote()); err != nil {
		return err
	}
	if target := o.forge.Job.MergeRequest.Target; o.base == "" && target != "" {
		o.base = "origin/" + target
	}
	if o.base == "" {
		return badinput.Errorf("--base is missing: name the branch or commit to compare with, as in --base main")
	}
	if !slices.Contains([]review.Severity{"", review.Risk, review.Warning}, review.Severity(o.failOn)) {
		return badinput.Errorf("--fail-on %q is not a severity: use risk or warning", o.failOn)
	}
	return nil
}

func (o *reviewOptions) run(ctx context.Context, p *process) error {
	w, err := workspace.Locate(o.dir, &o.usage)
	if err != nil {
		return err
	}
	opts := branchreview.Options{
		Base: o.base, ConfigFile: o.configFile, Forge: o.forge, Strict: o.strict, Step: p.step,
		Gitops:   func() gitops.Options { return o.gitopsOptions(p, w) },
		Progress: p.progress.Begin, Status: p.status, Warn: p.warning,
	}
	result, err := branchreview.Run(ctx, w, opts)
	if err != nil {
		return err
	}
	if err := o.print(p, result); err != nil {
		return err
	}
	o.target.Scope = strings.Join([]string{w.Dir, o.app, o.namespace}, "\x00")
	if o.clusters != "" { // otherwise a comment that an earlier version posted must still be found
		o.target.Scope += "\x00" + o.clusters
	}
	return errors.Join(o.writeCodeQuality(p, result), branchreview.Publish(ctx, w, result, o.target, opts), o.checkFindings(result))
}

func (o *reviewOptions) writeCodeQuality(p *process, result *review.Result) error {
	if o.codeQuality == "" {
		return nil
	}
	if err := gitlabci.WriteCodeQuality(o.codeQuality, result, p.redactMessage); err != nil {
		return fmt.Errorf("--code-quality: %w: name a file in a directory that can be written", err)
	}
	return nil
}

func (o *reviewOptions) print(p *process, result *review.Result) error {
	switch {
	case o.output == formatJSON:
		return printUnescapedJSON(p, result)
	case result.Empty():
		p.statusf("No sizing changed.")
		for _, notice := range cause.Once(result.Notices) {
			p.status(notice)
		}
		return nil
	case o.output == formatMarkdown:
		return printText(p, review.Markdown(result, 0))
	}
	return printText(p, review.Table(result, p.color))
}

// checkFindings carries out --fail-on.
func (o *reviewOptions) checkFindings(result *review.Result) error {
	n := result.Count(review.Risk)
	if o.failOn == string(review.Warning) {
		n += result.Count(review.Warning)
	}
	if o.failOn == "" || n == 0 {
		return nil
	}
	return findingError{fmt.Errorf("--fail-on %s: found %d", o.failOn, n)}
}
