package forgeapi

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"
)

// notes returns a merge request's comments, those on lines, and GitLab's own notes of what happened, oldest first.
func (g *gitlabAPI) notes(ctx context.Context, number int) ([]*gitlab.Note, error) {
	return gitlabPages(func(page gitlab.ListOptions) ([]*gitlab.Note, *gitlab.Response, error) {
		order := &gitlab.ListMergeRequestNotesOptions{ListOptions: page, OrderBy: new("created_at"), Sort: new("asc")}
		return g.client.Notes.ListMergeRequestNotes(g.path, int64(number), order, gitlab.WithContext(ctx))
	})
}

func (g *gitlabAPI) comments(ctx context.Context, number int) (all []Comment, err error) {
	notes, err := g.notes(ctx, number)
	for _, n := range notes {
		if !n.System && n.Position == nil {
			all = append(all, Comment{ID: n.ID, Body: noteMarks.remove(n.Body), Mine: g.isMe(n.Author.Username)})
		}
	}
	return all, err
}

func (g *gitlabAPI) comment(ctx context.Context, number int, body string) error {
	note := &gitlab.CreateMergeRequestNoteOptions{Body: &body}
	_, err := fromGitLab(g.client.Notes.CreateMergeRequestNote(g.path, int64(number), note, gitlab.WithContext(ctx)))
	return err
}

func (g *gitlabAPI) editComment(ctx context.Context, number int, id int64, body string) error {
	note := &gitlab.UpdateMergeRequestNoteOptions{Body: &body}
	_, err := fromGitLab(g.client.Notes.UpdateMergeRequestNote(g.path, int64(number), id, note, gitlab.WithContext(ctx)))
	return err
}

// review starts a thread for each comment. One that GitLab rejects does not stop the others.
// It leaves out any that would get a mark, since GitLab would commit that with the suggestion.
func (g *gitlabAPI) review(ctx context.Context, number int, commit string, comments []lineComment) error {
	raw, err := g.withDiff(ctx, number, commit)
	if err != nil {
		return err
	}
	files, err := gitlabPages(func(page gitlab.ListOptions) ([]*gitlab.MergeRequestDiff, *gitlab.Response, error) {
		options := &gitlab.ListMergeRequestDiffsOptions{ListOptions: page}
		return g.client.MergeRequests.ListMergeRequestDiffs(g.path, int64(number), options, gitlab.WithContext(ctx))
	})
	if err != nil {
		return err
	}
	var firstRejection error
	for _, c := range comments {
		if noteMarks.add(c.body) != c.body {
			continue
		}
		thread := &gitlab.CreateMergeRequestDiscussionOptions{Body: &c.body, Position: position(raw.DiffRefs, files, c)}
		_, err := fromGitLab(g.client.Discussions.CreateMergeRequestDiscussion(g.path, int64(number), thread, gitlab.WithContext(ctx)))
		if err != nil && status(err) != http.StatusBadRequest {
			return err
		}
		firstRejection = cmp.Or(firstRejection, err)
	}
	return firstRejection
}

// position names a line as GitLab's own diff has it: with the path before a rename and, unless the line is added, its old number.
func position(refs gitlab.MergeRequestDiffRefs, files []*gitlab.MergeRequestDiff, c lineComment) *gitlab.PositionOptions {
	at := &gitlab.PositionOptions{
		PositionType: new("text"), BaseSHA: &refs.BaseSha, StartSHA: &refs.StartSha, HeadSHA: &refs.HeadSha,
		OldPath: &c.path, NewPath: &c.path, NewLine: new(int64(c.line)),
	}
	if i := slices.IndexFunc(files, func(f *gitlab.MergeRequestDiff) bool { return f.NewPath == c.path && !f.DeletedFile }); i >= 0 {
		at.OldPath = &files[i].OldPath
		// The diff of a large file is left out, and then the caller's word counts that the line is new.
		if old := oldLine(files[i].Diff, c.line); old != 0 && files[i].Diff != "" {
			at.OldLine = new(int64(old))
		}
	}
	return at
}

var hunkHeader = regexp.MustCompile(`^@@ -\S+ \+(\d+)`)

// oldLine returns the number that a line had before a diff, or 0 if the diff adds it.
func oldLine(diff string, line int) int {
	next, shift := 0, 0 // the new number of the diff's next line, and how far it has moved
	for text := range strings.Lines(diff) {
		if header := hunkHeader.FindStringSubmatch(text); header != nil {
			next, _ = strconv.Atoi(header[1]) // the pattern admits only digits
		}
		switch {
		case next > line:
			return line - shift
		case text[0] == '+' && next == line:
			return 0
		case text[0] == '+':
			next, shift = next+1, shift+1
		case text[0] == '-':
			shift--
		case text[0] == ' ':
			next++
		}
	}
	return line - shift
}

func (g *gitlabAPI) ownLineComments(ctx context.Context, number int) (all []lineComment, err error) {
	notes, err := g.notes(ctx, number)
	for _, n := range notes {
		if !n.System && n.Position != nil && g.isMe(n.Author.Username) {
			all = append(all, lineComment{n.Position.NewPath, int(n.Position.NewLine), n.Body})
		}
	}
	return all, err
}
