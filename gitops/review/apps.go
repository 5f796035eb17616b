package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/snug-k8s/snug/internal/words"
	"github.com/snug-k8s/snug/render"
)

// maxErrorRunes holds a render error's place and cause, and keeps one from filling a comment.
const maxErrorRunes = 600

// judgeApps reports the apps that break, and those that are added, renamed or removed.
func (c *comparison) judgeApps() {
	for _, app := range c.head.apps {
		if app.Err != nil {
			c.judgeFailure(app)
		}
		c.judgeValidity(app)
	}
	var nowhere render.Source
	added := c.head.absentFrom(c.base)
	for _, old := range c.base.absentFrom(c.head) {
		i := slices.IndexFunc(added, func(app *render.App) bool { return slices.EqualFunc(app.Workloads, old.Workloads, sameID) })
		if i < 0 {
			c.report(CodeAppRemoved, Note, nowhere, "App %s is removed, with %s.", old.Name, words.Count(len(old.Workloads), "workload"))
			continue
		}
		c.report(CodeAppRenamed, Note, nowhere, "App %s is now %s.", old.Name, added[i].Name)
		added = slices.Delete(added, i, i+1)
	}
	for _, app := range added {
		c.report(CodeAppAdded, Note, nowhere, "App %s is new, with %s.", app.Name, words.Count(len(app.Workloads), "workload"))
	}
	for _, app := range c.head.missing {
		if hasFiles(c.opts.Base, app) && c.head.filter.HasApp(app.Name, app.Cluster, app.Path) {
			c.report(CodeAppMissing, Warning, nowhere, "The base's configuration lists %s, and the head lacks it or its values. "+
				"If they moved, the new place is not reviewed.", app.Path)
		}
	}
}

func sameID(a, b render.Workload) bool { return a.ID == b.ID }

func (c *comparison) judgeFailure(app *render.App) {
	old, at := c.base.app(app.Name), cmp.Or(c.editNamedIn(app.Err.Error()), c.editIn(app, ""))
	why := fmt.Sprintf("%.*s", maxErrorRunes, app.Err.Error())
	refused := slices.DeleteFunc(c.head.remoteHosts(), func(host string) bool {
		return c.opts.Render.AllowRemote(host) || !strings.Contains(app.Err.Error(), host)
	})
	switch {
	case len(refused) > 0:
		c.report(CodeNewHost, Warning, at,
			"App %s is not reviewed: it fetches from %s, which the base does not use. Check its sizes by hand.", app.Name, refused[0])
	case strings.Contains(app.Err.Error(), render.ErrLoginWithheld.Error()):
		c.report(CodeNewRepository, Warning, at, "App %s is not reviewed: %s. Check its sizes by hand.", app.Name, why)
	case old == nil:
		c.report(CodeRenderFailed, Warning, at, "New app %s does not render, and is not reviewed: %s", app.Name, why)
	case old.Err == nil:
		c.report(CodeRenderFailed, Risk, at, "App %s no longer renders: %s", app.Name, why)
	case at.File != "":
		c.noticef("App %s renders in neither the base nor the head, and is not reviewed.", app.Name)
	}
}

func (c *comparison) judgeValidity(app *render.App) {
	for _, w := range app.Workloads {
		if isInvalid(w) && c.head.filter.HasNamespace(w.ID.Namespace) && !hasInvalid(c.base.app(app.Name), w.ID) {
			c.report(CodeInvalidWorkload, Risk, c.editIn(app, w.Hold.Text),
				"The API server would refuse %s of app %s: %.*s", w.ID, app.Name, maxErrorRunes, w.Hold.Text)
		}
	}
}

// editIn returns one of an app's changed lines: the one whose value the message quotes, or else the first.
func (c *comparison) editIn(app *render.App, message string) (first render.Source) {
	for _, e := range c.edits {
		if !slices.Contains(c.head.readers(e.file), app) {
			continue
		}
		for _, h := range e.hunks {
			for i, line := range h.added {
				_, value, _ := strings.Cut(line, ":")
				value = strings.Trim(value, ` "'`)
				if value != "" && strings.Contains(message, `"`+value+`"`) {
					return render.Source{File: e.file, Line: h.line + i}
				}
			}
			first = cmp.Or(first, e.start(h))
		}
	}
	return first
}

// editNamedIn returns the first changed line of a file that an error gives as its place.
func (c *comparison) editNamedIn(message string) render.Source {
	for _, e := range c.edits {
		if len(e.hunks) > 0 && strings.Contains(" "+message, " "+e.file+":") {
			return e.start(e.hunks[0])
		}
	}
	return render.Source{}
}

func (e fileEdit) start(h hunk) render.Source {
	return render.Source{File: e.file, Line: min(h.line, len(e.lines))}
}
