package forgeapi

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/snug-k8s/snug/internal/failure"
)

// Finish adds the labels and reviewers that p, as it was listed, has never
// had. It completes an interrupted Create, and puts nothing back that a
// person removed. If p has them all, it sends no request.
func (c *Client) Finish(ctx context.Context, p PullRequest, labels, reviewers []string) error {
	labels, reviewers = c.missing(p, labels, reviewers)
	if len(labels)+len(reviewers) == 0 {
		return nil
	}
	hadLabels, hadReviewers, err := c.api.history(ctx, p.Number)
	if err != nil {
		return c.conn.explain(fmt.Sprintf("read the history of pull request %d", p.Number), err)
	}
	labels, reviewers = c.missing(PullRequest{Labels: hadLabels, Reviewers: hadReviewers}, labels, reviewers)
	return c.addLabelsAndReviewers(ctx, p.Number, labels, reviewers)
}

// missing returns the labels and reviewers that p lacks. Nobody can be asked to review their own work.
func (c *Client) missing(p PullRequest, labels, reviewers []string) (_, _ []string) {
	return subtract(labels, p.Labels, strings.ToLower), subtract(reviewers, append(slices.Clip(p.Reviewers), c.conn.login), c.reviewerKey)
}

// subtract drops repeats and known names. Two names are the same if their keys are.
func subtract(names, known []string, key func(string) string) []string {
	var rest []string
	for _, name := range names {
		same := func(other string) bool { return key(other) == key(name) }
		if !slices.ContainsFunc(known, same) && !slices.ContainsFunc(rest, same) {
			rest = append(rest, name)
		}
	}
	return rest
}

// reviewerKey leaves out a team's organization, which is always the repository's. A nested group needs its whole path.
func (c *Client) reviewerKey(name string) string {
	if i := strings.Index(name, "/"); i >= 0 && !c.Kind().nestedGroups {
		name = name[i:]
	}
	return strings.ToLower(strings.TrimPrefix(name, "@"))
}

// addLabelsAndReviewers adds all that the forge takes, and joins an error for each other one.
func (c *Client) addLabelsAndReviewers(ctx context.Context, number int, labels, reviewers []string) error {
	err := c.addLabels(ctx, number, labels)
	if failure.ScopeOf(err) == failure.Run {
		return err
	}
	// One at a time: in one request, a wrong name would keep the others from being asked.
	return errors.Join(err, failure.Each(reviewers, func(reviewer string) error { return c.requestReview(ctx, number, reviewer) }))
}

// addLabels sends all in one request. If the forge refuses that, it sends each alone.
func (c *Client) addLabels(ctx context.Context, number int, names []string) error {
	if len(names) > 1 {
		err := c.conn.explain(fmt.Sprintf("label pull request %d", number), c.api.addLabels(ctx, number, names))
		if failure.ScopeOf(err) != failure.Refused {
			return err
		}
	}
	return failure.Each(names, func(name string) error {
		doing := fmt.Sprintf("add the label %q to pull request %d", name, number)
		return c.conn.explain(doing, c.api.addLabels(ctx, number, []string{name}))
	})
}

// userOrTeam puts a reviewer in one of two lists.
func userOrTeam(reviewer string) (users, teams []string) {
	if _, team, isTeam := strings.Cut(reviewer, "/"); isTeam {
		return nil, []string{team}
	}
	return []string{reviewer}, nil
}

func (c *Client) requestReview(ctx context.Context, number int, reviewer string) error {
	doing := fmt.Sprintf("ask %q to review pull request %d", reviewer, number)
	err := c.conn.explain(doing, c.api.requestReview(ctx, number, strings.TrimPrefix(reviewer, "@")))
	if failure.ScopeOf(err) != failure.Refused {
		return err
	}
	if errors.Is(err, ErrRejected) {
		err = fmt.Errorf("%w; check the reviewers in the configuration, and that each may read the repository", err)
	}
	// Unlike a label, a reviewer is not optional: without one, nobody may learn of the pull request.
	return failure.Mark(failure.One, err)
}
