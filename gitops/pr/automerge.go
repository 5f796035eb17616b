package pr

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/failure"
	"github.com/snug-k8s/snug/internal/forgeapi"
	"github.com/snug-k8s/snug/internal/prdata"
)

// An autoMergeStep is what to do about the forge's auto-merge, around a [step].
type autoMergeStep struct {
	found forgeapi.AutoMerge

	disable  bool // before anything is pushed
	enable   bool // after the push and the body
	declined bool // someone has turned it off for what the pull request proposed until now
	refused  bool // it cannot be enabled, and a warning says why
	allowed  bool // by the rules

	note prdata.AutoMerge // for the body's data
}

// decideAutoMerge compares what the forge has with what snug noted of it.
//
// snug notes each of its own withdrawals beforehand, so any other is a person's, even under snug's own account.
func decideAutoMerge(s situation, next step, allowed bool, noted prdata.AutoMerge, found forgeapi.AutoMerge) autoMergeStep {
	a := autoMergeStep{found: found, allowed: allowed, note: noted, declined: noted.Declined || found.Stops > noted.Stops}
	ours := found.On && found.Mine && noted.Enabled && !a.declined
	unfinished := found.Stops < noted.Stops
	// Whoever turned it on agreed to other values than the new ones, and a forge keeps it on through a push.
	a.disable = found.On && (next.withdraw || hasNewValues(s, next) || unfinished || ours && (next.push || !allowed))
	staysOff := a.declined && (next.withdraw || repeatsAChange(s))
	a.enable = allowed && next.outcome != Skipped && !staysOff && (!found.On || a.disable)
	if a.disable || a.enable || next.describe || next.withdraw {
		a.note = prdata.AutoMerge{Enabled: a.enable || ours && !a.disable, Stops: found.Stops, Declined: staysOff}
	}
	if a.disable {
		a.note.Stops++
	}
	return a
}

func hasNewValues(s situation, next step) bool {
	return s.open != nil && next.describe && !s.open.record.proposes(s.changes)
}

// lastRecord is that of the open pull request, or of the last one if snug closed it. It may be nil.
func lastRecord(s situation) *record {
	switch {
	case s.open != nil:
		return s.open.record
	case len(s.ended) > 0 && s.ended[0].record != nil && s.ended[0].record.Withdrawn:
		return s.ended[0].record
	}
	return nil
}

// repeatsAChange reports whether any container is to get the same values as before, which may be those that a person minded.
func repeatsAChange(s situation) bool {
	last := lastRecord(s)
	return last == nil || len(s.changes) == 0 || slices.ContainsFunc(s.changes, func(c gitops.Container) bool {
		e, found := last.find(c)
		return found && e.New == c.Proposed
	})
}

func notedAutoMerge(s situation) prdata.AutoMerge {
	switch last := lastRecord(s); {
	case last == nil:
		return prdata.AutoMerge{Enabled: s.open != nil} // damaged data may have said so
	case s.open == nil:
		return prdata.AutoMerge{Declined: last.AutoMerge.Declined}
	default:
		return last.AutoMerge
	}
}

func (a autoMergeStep) outcomeUntilEnabled() AutoMergeOutcome {
	switch {
	case a.disable:
		return AutoMergeWithdrawn
	case a.refused:
		return AutoMergeRefused
	case a.found.On:
		return AutoMergeKept
	case a.allowed && a.declined && !a.enable:
		return AutoMergeDeclined
	}
	return ""
}

// planAutoMerge asks the forge only if the rules, the body's data or new values call for it.
// With no rule at all, it leaves a person's alone.
func (r *run) planAutoMerge(ctx context.Context, g group, s situation, next step) (a autoMergeStep, err error) {
	allowed, noted := r.settings.allowsAutoMerge(g, s, next), notedAutoMerge(s)
	switch {
	case s.noForge:
		return autoMergeStep{enable: allowed && r.DryRun && next.outcome != Skipped}, nil
	case !isKept(s, next):
		return a, nil
	}
	var found forgeapi.AutoMerge
	isNoted := noted != prdata.AutoMerge{}
	if s.open != nil && (allowed || isNoted || r.settings.AutoMerge != nil && hasNewValues(s, next)) {
		found, err = r.api.AutoMerge(ctx, s.open.Number)
		if err != nil && isNoted {
			return a, err // it may be on, so nothing may be pushed
		}
		if err != nil {
			return autoMergeStep{refused: allowed}, r.warnIfRefused(err)
		}
	}
	a = decideAutoMerge(s, next, allowed, noted, found)
	if !a.enable {
		return a, nil
	}
	if err = r.checkAutoMerge(ctx, s); failure.ScopeOf(err) != failure.Refused {
		return a, nil // any other failure comes again when it is enabled, and so holds up nothing else
	}
	a = decideAutoMerge(s, next, false, noted, found)
	a.refused = true
	return a, r.warnOfAutoMerge(err)
}

// checkAutoMerge finds what can be known without a write.
func (r *run) checkAutoMerge(ctx context.Context, s situation) error {
	if _, err := r.mergeRules(ctx); err != nil {
		return err
	}
	if s.open == nil && r.settings.Draft || s.open != nil && s.open.Draft {
		return forgeapi.ErrDraft
	}
	return nil
}

// baseRules are the base's rules for merging, or why they could not be had.
type baseRules struct {
	forgeapi.MergeRules
	err error
}

// mergeRules asks once a run.
func (r *run) mergeRules(ctx context.Context) (forgeapi.MergeRules, error) {
	if r.baseRules == nil {
		rules, err := r.api.MergeRules(ctx, r.git.heads.BaseName)
		r.baseRules = &baseRules{rules, err}
	}
	return r.baseRules.MergeRules, r.baseRules.err
}

// warnOfAutoMerge gives each warning once, since most hold for every pull request.
func (r *run) warnOfAutoMerge(err error) error {
	if err == nil {
		return nil
	}
	err = fmt.Errorf("autoMerge: %w", err)
	if slices.Contains(r.warnings, err.Error()) {
		return nil
	}
	return r.warnIfRefused(err)
}

// disableAutoMerge fails on a refusal too: what follows must not happen while auto-merge is on.
func (r *run) disableAutoMerge(ctx context.Context, open *pull, a autoMergeStep) error {
	if !a.disable {
		return nil
	}
	progress := open.progress()
	progress.AutoMerge = a.note
	progress.AutoMerge.Declined = a.declined // the body still has the old values
	err := r.saveProgress(ctx, open, progress)
	if failure.ScopeOf(err) > failure.Refused { // a refusal would last, and must not keep auto-merge on
		return err
	}
	return errors.Join(err, r.api.DisableAutoMerge(ctx, open.Number, a.found))
}

func (r *run) enableAutoMerge(ctx context.Context, p *PullRequest, commit string) error {
	rules, err := r.mergeRules(ctx)
	if err == nil {
		err = r.api.EnableAutoMerge(ctx, p.Number, commit, rules)
	}
	if err != nil {
		p.AutoMerge = AutoMergeRefused
		return r.warnOfAutoMerge(fmt.Errorf("%s %d: %w", r.api.Kind().Say("pull request"), p.Number, err))
	}
	p.AutoMerge = AutoMergeEnabled
	return nil
}
