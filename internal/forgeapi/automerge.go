package forgeapi

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/snug-k8s/snug/internal/failure"
)

// AutoMerge says whether the forge is to merge a pull request once its requirements are met.
type AutoMerge struct {
	On    bool // a place in a merge queue counts
	Mine  bool // the token's account turned it on
	Stops int  // how often it has been turned off, by anyone

	queued bool
}

// start and stop follow a pull request's history, in which one change may have several events.
func (a *AutoMerge) start(mine bool) {
	if !a.On {
		a.On, a.Mine = true, mine
	}
}

func (a *AutoMerge) stop() {
	if a.On {
		*a = AutoMerge{Stops: a.Stops + 1}
	}
}

// MergeRules are what a repository says about merging into one branch. Only [Client.MergeRules] makes usable ones.
type MergeRules struct {
	required bool   // a check or a review must pass
	method   string // one that is allowed, in the forge's spelling
	queue    bool
}

// refuse is for what the forge would refuse, or must not be asked.
func refuse(text string) explained { return explained{text: text, scope: failure.Refused} }

// ErrDraft refuses auto-merge for a draft.
var ErrDraft error = refuse("a draft cannot have it: mark it ready for review, or turn off draft under pullRequests in the configuration")

var (
	errNothingRequired = refuse("the base branch requires no check and no review, so nothing would decide on the merge: " +
		"require a named status check or an approval in its branch protection")
	// errNotYet passes once the forge has caught up with a push.
	errNotYet = refuse("the forge has not seen snug's commit at its head, free of conflicts: run again")
)

// AutoMerge reads a pull request's state.
func (c *Client) AutoMerge(ctx context.Context, number int) (AutoMerge, error) {
	return withLogin(ctx, c, fmt.Sprintf("read the auto-merge of pull request %d", number), func() (AutoMerge, error) {
		return c.api.autoMerge(ctx, number)
	})
}

// MergeRules fails with a refusal if no pull request to base can get auto-merge.
// That includes a base that requires nothing, where Gitea and a merge queue would simply merge.
func (c *Client) MergeRules(ctx context.Context, base string) (MergeRules, error) {
	rules, err := c.api.mergeRules(ctx, base)
	if err == nil && !rules.required {
		err = errNothingRequired
	}
	if err != nil {
		return MergeRules{}, c.conn.explain("read the rules for merging into "+base, err)
	}
	return rules, nil
}

// EnableAutoMerge has the forge merge a pull request whose head is commit, once its requirements are met.
func (c *Client) EnableAutoMerge(ctx context.Context, number int, commit string, rules MergeRules) error {
	if !rules.required {
		return errNothingRequired
	}
	err := untilCaughtUp(ctx, func() error { return c.api.enableAutoMerge(ctx, number, commit, rules) })
	return c.conn.explain(fmt.Sprintf("enable auto-merge for pull request %d", number), err)
}

// untilCaughtUp tries again while the answer is errNotYet, which it returns in the end.
func untilCaughtUp(ctx context.Context, try func() error) error {
	// A forge looks at a push within seconds. These pauses add up to eight.
	const firstPause, lastPause = 250 * time.Millisecond, 4 * time.Second
	for pause := firstPause; ; pause *= 2 {
		if err := try(); !errors.Is(err, errNotYet) || pause > lastPause {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

// DisableAutoMerge turns off what [Client.AutoMerge] found.
func (c *Client) DisableAutoMerge(ctx context.Context, number int, found AutoMerge) error {
	return c.conn.explain(fmt.Sprintf("disable auto-merge for pull request %d", number), c.api.disableAutoMerge(ctx, number, found))
}
