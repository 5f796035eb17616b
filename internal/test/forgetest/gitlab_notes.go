package forgetest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"
)

func (g *GitLab) noteRoutes(mux *http.ServeMux) {
	mux.HandleFunc("GET "+mergeRequest+"/notes", g.with(&g.requests, func(w http.ResponseWriter, r *http.Request, m *MergeRequest) {
		notes := slices.Clone(m.Notes)
		if r.FormValue("sort") != "asc" {
			slices.Reverse(notes)
		}
		answerPage(w, r, notes)
	}))
	mux.HandleFunc("POST "+mergeRequest+"/notes", g.with(&g.requests, g.comment))
	mux.HandleFunc("POST "+mergeRequest+"/discussions", g.with(&g.requests, g.comment))
	mux.HandleFunc("PUT "+mergeRequest+"/notes/{id}", g.with(&g.requests, g.editComment))
	mux.HandleFunc("GET "+mergeRequest+"/diffs", g.with(&g.requests, func(w http.ResponseWriter, r *http.Request, m *MergeRequest) {
		answerPage(w, r, g.diffs(m))
	}))
}

func (g *GitLab) addNote(m *MergeRequest, login string, note gitlab.Note) gitlab.Note {
	g.lastNote++
	note.ID, note.Author.Username = g.lastNote, login
	m.Notes, m.updated = append(m.Notes, note), time.Now()
	return note
}

func (g *GitLab) systemNote(m *MergeRequest, login, body string) {
	g.addNote(m, login, gitlab.Note{System: true, Body: body})
}

var gitlabMention = regexp.MustCompile(`\B@([\w/-]+)`)

func (g *GitLab) comment(w http.ResponseWriter, r *http.Request, m *MergeRequest) {
	var in gitlab.Note
	if !decode(w, r, &in) {
		return
	}
	switch {
	case strings.TrimSpace(in.Body) == "" || len(in.Body) > 1e6:
		gitlabInvalid(w, "note", "is blank or too long")
		return
	case in.Position != nil && !g.isInDiff(m, in.Position):
		refuse(w, http.StatusBadRequest, `400 Bad request - Note {:line_code=>["can't be blank", "must be a valid line code"]}`)
		return
	}
	if in.Body = g.runQuickActions(m, in.Body); in.Body == "" {
		answer(w, http.StatusAccepted, json.RawMessage(`{"commands_changes":{}}`))
		return
	}
	for _, name := range gitlabMention.FindAllStringSubmatch(in.Body, -1) {
		if slices.Contains(gitlabGroups, name[1]) && !g.settings.NoMentions {
			m.Todos = append(m.Todos, name[1])
		}
	}
	note := g.addNote(m, gitlabLogin(r), gitlab.Note{Body: in.Body, Position: in.Position})
	if strings.HasSuffix(r.URL.Path, "/discussions") {
		answer(w, http.StatusCreated, gitlab.Discussion{ID: fmt.Sprintf("%040x", note.ID), Notes: []*gitlab.Note{&note}})
		return
	}
	answer(w, http.StatusCreated, note)
}

func (g *GitLab) editComment(w http.ResponseWriter, r *http.Request, m *MergeRequest) {
	var in gitlab.Note
	switch i := slices.IndexFunc(m.Notes, func(n gitlab.Note) bool { return fmt.Sprint(n.ID) == r.PathValue("id") }); {
	case !decode(w, r, &in):
	case i < 0:
		gitlabError(w, http.StatusNotFound)
	case m.Notes[i].System || m.Notes[i].Author.Username != gitlabLogin(r):
		gitlabError(w, http.StatusForbidden)
	default:
		body := g.runQuickActions(m, in.Body)
		m.Notes = slices.Clone(m.Notes) // a test may hold the old list
		m.Notes[i].Body = body
		answer(w, http.StatusOK, m.Notes[i])
	}
}

var quickAction = regexp.MustCompile(`(?i)^/(approve|assign|close|draft|label|merge|ready|title)(?: (.*)|\s*)$`)

// runQuickActions returns a text as GitLab keeps it: without carriage returns, commands, and white space at its end.
// It spares no block of code, as the versions differ on where one ends.
func (g *GitLab) runQuickActions(m *MergeRequest, text string) string {
	var kept []string
	for line := range strings.SplitSeq(strings.ReplaceAll(text, "\r", ""), "\n") {
		command := quickAction.FindStringSubmatch(line)
		if command == nil {
			kept = append(kept, line)
			continue
		}
		g.actions = append(g.actions, line)
		switch strings.ToLower(command[1]) {
		case "close":
			g.close(m)
		case "label":
			m.label(strings.TrimPrefix(command[2], "~"))
		case "title":
			m.Title = command[2]
		}
	}
	return strings.TrimRight(strings.Join(kept, "\n"), " \t\n\v\f\x00")
}

// diffs is empty until the first diff is computed.
func (g *GitLab) diffs(m *MergeRequest) (files []gitlab.MergeRequestDiff) {
	if m.diff.HeadSha == "" {
		return nil
	}
	for line := range strings.Lines(g.Git("diff", "--find-renames", "--name-status", m.diff.BaseSha, m.diff.HeadSha)) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		file := gitlab.MergeRequestDiff{OldPath: fields[1], NewPath: fields[len(fields)-1], DeletedFile: fields[0] == "D"}
		if _, hunks, found := strings.Cut(g.diffOf(m, file, "-U3"), "\n@@"); found {
			file.Diff = "@@" + hunks + "\n"
		}
		files = append(files, file)
	}
	return files
}

func (g *GitLab) diffOf(m *MergeRequest, file gitlab.MergeRequestDiff, context string) string {
	return g.Git("diff", "--find-renames", context, m.diff.BaseSha, m.diff.HeadSha, "--", file.OldPath, file.NewPath)
}

// isInDiff wants the diff's three commits, both paths, and both numbers of a line that is not added.
func (g *GitLab) isInDiff(m *MergeRequest, at *gitlab.NotePosition) bool {
	files := g.diffs(m)
	i := slices.IndexFunc(files, func(f gitlab.MergeRequestDiff) bool { return f.OldPath == at.OldPath && f.NewPath == at.NewPath })
	refs := gitlab.MergeRequestDiffRefs{BaseSha: at.BaseSHA, HeadSha: at.HeadSHA, StartSha: at.StartSHA}
	if i < 0 || at.PositionType != "text" || refs != m.diff {
		return false
	}
	var before, after int64
	_, whole, _ := strings.Cut(g.diffOf(m, files[i], "-U100000"), "\n@@") // one hunk
	for line := range strings.Lines(whole[strings.Index(whole, "\n")+1:]) {
		if line[0] != '+' {
			before++
		}
		if line[0] != '-' {
			after++
		}
		if after == at.NewLine {
			return line[0] == '+' && at.OldLine == 0 || line[0] == ' ' && at.OldLine == before
		}
	}
	return false
}
