package review

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/snug-k8s/snug/gitops/forge"
	"github.com/snug-k8s/snug/internal/failure"
	"github.com/snug-k8s/snug/internal/forgeapi"
	"github.com/snug-k8s/snug/internal/markdown"
	"github.com/snug-k8s/snug/internal/secret"
	"github.com/snug-k8s/snug/internal/terminal"
)

// A Target is the pull request that a review is published on.
type Target struct {
	Forge  *forge.Host
	Number int
	// Commit is the pull request's head when the run began, if that is not the
	// result's Head, as when a workflow checks out a test merge.
	Commit string
	// Scope keeps apart the reviews of different parts of a repository: each has its own comment.
	Scope string
	// Started orders the runs that review one commit.
	Started time.Time
}

func (t Target) api() *forgeapi.Client { return (*forgeapi.Client)(t.Forge) }

// Publish brings the review's one comment up to date, and suggests the fixes
// that it has not suggested before. It returns what it did, for a person. A write
// that fails does not stop the others. The error wraps [forge.ErrForbidden] if the token cannot write.
func Publish(ctx context.Context, r *Result, t Target) (string, error) {
	if !t.api().IsSet() {
		return "", errors.New("review.Publish needs Target.Forge")
	}
	comments, err := t.api().Comments(ctx, t.Number)
	if err != nil {
		return "", failure.Mark(failure.Run, err)
	}
	ours := marker{Version: markerVersion, Scope: digest(t.Scope), Commit: cmp.Or(t.Commit, r.Head), Started: t.Started.UTC()}
	earlier := postedComments(comments, ours.Scope)
	if r.Empty() && len(earlier) == 0 {
		return "No sizing changed, so there is no comment.", nil
	}
	// Asked last, which leaves a push the least time to come between this and the write.
	pull, err := t.api().Get(ctx, t.Number)
	if err != nil {
		return "", failure.Mark(failure.Run, err)
	}
	kind := t.api().Kind()
	if why := ours.whyNotPost(pull, earlier); why != "" {
		return "Nothing was posted: " + kind.Say(why) + ".", nil
	}
	var done string
	outcome, err := t.comment(ctx, r, ours, earlier)
	if err == nil {
		done = fmt.Sprintf(kind.Say("The comment on pull request %d %s."), t.Number, outcome)
	}
	if failure.ScopeOf(err) != failure.Run {
		err = errors.Join(err, t.blankDuplicates(ctx, earlier))
	}
	// A test merge that was not relocated may number its lines differently, and a suggestion on the wrong line breaks a file.
	if failure.ScopeOf(err) != failure.Run && cmp.Or(r.LinesOf, r.Head) == pull.Commit {
		err = errors.Join(err, t.suggest(ctx, r, pull.Commit))
	}
	return done, err
}

// whyNotPost says why this run may not write, or returns "".
func (s marker) whyNotPost(pull forgeapi.PullRequest, earlier []postedComment) string {
	switch {
	case pull.State != forgeapi.Open:
		return "the pull request is " + string(pull.State)
	case pull.Commit != s.Commit:
		return fmt.Sprintf("this is a review of %.7s, and the pull request's head is %.7s", s.Commit, pull.Commit)
	}
	for _, c := range earlier {
		switch {
		case c.Version > markerVersion:
			return "a newer version of snug keeps the comment"
		case c.Commit == s.Commit && c.Started.After(s.Started):
			return "a later run has reviewed this commit"
		}
	}
	return ""
}

func (t Target) comment(ctx context.Context, r *Result, ours marker, earlier []postedComment) (string, error) {
	text := ours.text(r, t.api().Kind())
	if len(earlier) > 0 {
		if earlier[0].says(text) {
			return "is up to date", nil
		}
		err := t.api().EditComment(ctx, t.Number, earlier[0].id, ours.line()+text)
		// Someone may have deleted it since it was listed.
		if !errors.Is(err, forgeapi.ErrNotFound) {
			return "was updated", err
		}
	}
	return "was added", t.api().Comment(ctx, t.Number, ours.line()+text)
}

// blankDuplicates empties all comments but the first. Two first runs at once can each add one.
func (t Target) blankDuplicates(ctx context.Context, earlier []postedComment) error {
	if len(earlier) == 0 {
		return nil
	}
	return failure.Each(earlier[1:], func(extra postedComment) error {
		return t.api().EditComment(ctx, t.Number, extra.id, "snug's review is in its earlier comment.")
	})
}

const markerVersion = 1

// markerPattern matches only at the start of a comment: a name from the repository, further down, could imitate a marker.
var markerPattern = regexp.MustCompile(`^<!-- snug-review (\{.*?\}) -->`)

// A marker is the hidden data of the review's comment. Every version keeps Version and Scope.
type marker struct {
	Version int       `json:"version"`
	Scope   string    `json:"scope"`
	Commit  string    `json:"commit"`
	Started time.Time `json:"started"`
}

// A postedComment is a comment that snug's own account made for a review.
type postedComment struct {
	marker
	id   int64
	rest string // what follows the marker
}

func postedComments(comments []forgeapi.Comment, scope string) []postedComment {
	var found []postedComment
	for _, c := range comments {
		match := markerPattern.FindStringSubmatch(c.Body)
		if !c.Mine || match == nil {
			continue
		}
		s := postedComment{id: c.ID, rest: c.Body[len(match[0]):]}
		_ = json.Unmarshal([]byte(match[1]), &s.marker) // the fields that can be read are enough
		if s.Scope == scope {
			found = append(found, s)
		}
	}
	return found
}

// says reports whether the comment has this text, apart from the white space that a forge changes.
func (s postedComment) says(text string) bool {
	return strings.TrimSpace(strings.ReplaceAll(s.rest, "\r\n", "\n")) == strings.TrimSpace(text)
}

func (s marker) line() string {
	data, _ := json.Marshal(s) // it has no value that JSON lacks
	return "<!-- snug-review " + string(data) + " -->\n"
}

// text names no commit once the change is taken back, so that later pushes edit nothing.
func (s marker) text(r *Result, kind *forgeapi.Kind) string {
	if r.Empty() {
		return kind.Say("### snug review\n\nThis pull request no longer changes any sizing.\n")
	}
	footer := fmt.Sprintf("\n<sub>Reviewed at %.12s. snug edits this comment after each push.</sub>\n", s.Commit)
	return Markdown(r, kind.MaxBody-len(s.line())-len(footer)) + footer
}

// digest takes the place of untrusted text in a marker.
func digest(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("%x", sum[:8])
}

// maxSuggestions is as many as a person will click through. The comment has the rest.
const maxSuggestions = 20

func (t Target) suggest(ctx context.Context, r *Result, commit string) error {
	fresh := suggestions(r)
	if len(fresh) == 0 {
		return nil
	}
	earlier, err := t.api().Suggestions(ctx, t.Number)
	if err != nil {
		return err
	}
	fresh = slices.DeleteFunc(fresh, func(s forgeapi.Suggestion) bool {
		return slices.ContainsFunc(earlier, func(old forgeapi.Suggestion) bool { return repeats(s, old) })
	})
	if len(fresh) == 0 {
		return nil
	}
	return t.api().Suggest(ctx, t.Number, commit, fresh)
}

// suggestions returns the gravest finding's fix for each line in the diff.
func suggestions(r *Result) []forgeapi.Suggestion {
	var all []forgeapi.Suggestion
	for _, m := range r.Remarks() {
		if m.Suggestion == nil || !r.inDiff(m.File, m.Suggestion.Line) || !canPublish(m.Suggestion.Text) {
			continue
		}
		s := forgeapi.Suggestion{Path: m.File, Line: m.Suggestion.Line, Text: m.Suggestion.Text}
		subject := m.Subject
		if len(m.Also) > 0 {
			subject = "" // which container is named first may change with usage
		}
		s.Body = "<!-- snug-suggestion 1 " + digest(subject, m.Code) + " -->\n" +
			strings.TrimSpace("**"+string(m.Severity)+"** "+markdown.Code(m.Subject)) + m.others() + "<br>" + markdown.Text(m.Text)
		if !slices.ContainsFunc(all, func(other forgeapi.Suggestion) bool { return other.Path == s.Path && other.Line == s.Line }) {
			all = append(all, s)
		}
	}
	return all[:min(len(all), maxSuggestions)]
}

// canPublish reports whether a line can be posted as it is. A suggestion cannot be masked, since the forge commits its text.
func canPublish(line string) bool { return terminal.Text(secret.OnlySizes(line)) == line }

// repeats reports whether old is the same finding on the same line, though
// usage has moved its number, or the same fix on a line that has moved.
func repeats(s, old forgeapi.Suggestion) bool {
	finding, _, _ := strings.Cut(s.Body, "\n")
	return old.Path == s.Path && strings.HasPrefix(old.Body, finding) && (old.Line == s.Line || old.Text == s.Text)
}
