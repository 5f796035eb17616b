package forgeapi

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// marks are the labels and reviewers of a pull request.
type marks struct{ labels, reviewers []string }

func (m marks) empty() bool { return len(m.labels)+len(m.reviewers) == 0 }

// without drops repeats, and what other has. Forges ignore the case of names.
func (m marks) without(other marks) marks {
	return marks{
		labels:    subtract(m.labels, other.labels, strings.ToLower),
		reviewers: subtract(m.reviewers, other.reviewers, reviewerKey),
	}
}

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

// reviewerKey leaves out a team's organization, which is always the repository's.
func reviewerKey(name string) string {
	if i := strings.Index(name, "/"); i >= 0 {
		name = name[i:]
	}
	return strings.ToLower(strings.TrimPrefix(name, "@"))
}

// missing is what p lacks now. Nobody can be asked to review their own work.
func missing(p PullRequest, want marks, self string) marks {
	return want.without(marks{p.Labels, append(slices.Clone(p.Reviewers), self)})
}

// splitReviewer returns a login or a team's name, as the lists that both APIs take.
func splitReviewer(reviewer string) (users, teams []string) {
	if _, team, isTeam := strings.Cut(reviewer, "/"); isTeam {
		return nil, []string{team}
	}
	return []string{strings.TrimPrefix(reviewer, "@")}, nil
}

// askEach asks for one review at a time: in one request, a wrong name would
// keep the others from being asked.
func askEach(number int, reviewers []string, ask func(doing string, users, teams []string) error) error {
	var rejected []error
	for _, reviewer := range reviewers {
		users, teams := splitReviewer(reviewer)
		err := ask(fmt.Sprintf("ask %q to review pull request %d", reviewer, number), users, teams)
		if errors.Is(err, ErrRejected) {
			rejected = append(rejected, fmt.Errorf("%w: check the reviewers in the configuration, and that each may read the repository", err))
		} else if err != nil {
			return err
		}
	}
	return errors.Join(rejected...)
}
