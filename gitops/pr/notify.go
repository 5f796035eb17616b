package pr

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/failure"
	"github.com/snug-k8s/snug/internal/forgeapi"
	"github.com/snug-k8s/snug/internal/notify"
	"github.com/snug-k8s/snug/internal/prdata"
	"github.com/snug-k8s/snug/internal/words"
)

// openWebhook warns in every run, so that a missing variable is known before a message is due.
func (r *run) openWebhook() {
	if r.settings.NotifyEnv == "" {
		return
	}
	var err error
	if r.webhook, err = notify.FromEnvironment(r.settings.NotifyEnv); err != nil {
		r.warnings = append(r.warnings, err.Error())
	}
}

// hasNews reports whether the step proposes an urgent raise, or a revert, for a container that had none proposed.
func hasNews(s situation, next step) bool {
	switch {
	case s.noForge:
		return next.push && s.tip.hash == "" && slices.ContainsFunc(s.changes, isUrgent)
	case !next.describe, s.open != nil && s.open.record == nil:
		return false
	}
	return slices.ContainsFunc(s.changes, func(c gitops.Container) bool {
		return isUrgent(c) && !slices.ContainsFunc(s.recorded(), func(e entry) bool {
			return e.Urgent && e.ref() == c.Ref() && (e.Reverts != nil || c.Reverts == nil)
		})
	})
}

// mayNotify reports whether there is a pull request to tell of, after a step that may have failed.
// A reviewer who cannot be asked fails it in every run, and must not hold up its message.
func mayNotify(s situation, next step, p *PullRequest, err error) bool {
	isWritten := err == nil || p.Number != 0 && next.outcome != Updated && failure.ScopeOf(err) != failure.Run
	return isWritten && !next.withdraw && (s.noForge || isKept(s, next))
}

// notify sends the message that a pull request's data says is due, and then takes that mark off.
// A run that stops between the two repeats a message, where the other order would lose one.
func (r *run) notify(ctx context.Context, open *pull) (sent bool, err error) {
	progress := open.progress()
	if !progress.Unsent || r.webhook == nil {
		return false, nil
	}
	if err := r.webhook.Send(ctx, urgentMessage(open)); err != nil {
		r.webhook = nil // further messages would only wait for the same failure
		r.warnings = append(r.warnings, fmt.Sprintf("notify: no message was sent for %s, or after it: %v", open.Branch, err))
		return false, ctx.Err()
	}
	if !r.api.IsSet() {
		return true, nil
	}
	progress.Unsent = false
	return true, r.saveProgress(ctx, open, progress)
}

func urgentMessage(p *pull) notify.Message {
	m := notify.Message{Headline: "At risk of running out of memory until this is merged", Link: "branch " + p.Branch}
	if slices.ContainsFunc(p.record.Entries, func(e prdata.Entry) bool { return e.Reverts != nil }) {
		m.Headline = "A merged cut regressed, and this takes it back"
	}
	if p.Number != 0 {
		m.Link, m.URL = fmt.Sprintf(forgeapi.WordsOf(p.URL).Say("pull request %d"), p.Number), p.URL
	}
	for _, urgent := range []bool{true, false} {
		for _, e := range p.record.Entries {
			if e.Urgent == urgent {
				m.Items = append(m.Items, notify.Item{Names: []string{e.Cluster, e.App, e.Workload.String(), e.Container}, Text: summary(e)})
			}
		}
	}
	return m
}

func summary(e prdata.Entry) string {
	var parts []string
	switch {
	case e.Reverts != nil && e.Reverts.PullRequest != 0:
		parts = append(parts, fmt.Sprint(forgeapi.WordsOf(e.Reverts.URL).Say("regressed after pull request "), e.Reverts.PullRequest))
	case e.Reverts != nil:
		parts = append(parts, "regressed")
	}
	if e.OOMKills > 0 {
		parts = append(parts, "had "+words.Count(e.OOMKills, "OOM kill"))
	}
	for _, f := range e.Old.Diff(e.New) {
		parts = append(parts, fmt.Sprintf("%s %s from %s to %s", f.Resource(), bound(f.IsLimit()), value(e.Old, f), value(e.New, f)))
	}
	return strings.Join(parts, ", ")
}

func bound(isLimit bool) string {
	if isLimit {
		return "limit"
	}
	return "request"
}
