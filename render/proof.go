package render

import (
	"context"
	"fmt"
	"slices"

	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/tree"
	"github.com/snug-k8s/snug/size"
)

// A proof is a set of settings with which every app in scope renders as intended.
type proof struct {
	settings  []*setting
	overlay   map[string][]byte
	after     map[*target]size.Resources
	follows   map[string][]object.Difference // by app, what else changes because of the edit
	unchanged []string
}

// A bundle is the settings that stand or fall together: those of one container, and of any that share a key with it.
type bundle struct{ settings []*setting }

func (b *bundle) blame() (app string, files []string) {
	for _, w := range b.settings {
		files = append(files, w.site.file())
	}
	return b.settings[0].needs[0].App, files
}

func bundles(settings []*setting) []*bundle {
	var all []*bundle
	owner := map[*target]*bundle{}
	for _, w := range settings {
		b := &bundle{}
		for _, n := range w.needs {
			if other := owner[n.target]; other != nil {
				b.settings, other.settings = append(b.settings, other.settings...), nil
			}
		}
		b.settings = append(b.settings, w)
		for _, member := range b.settings {
			for _, n := range member.needs {
				owner[n.target] = b
			}
		}
		all = append(all, b)
	}
	return slices.DeleteFunc(all, func(b *bundle) bool { return len(b.settings) == 0 })
}

// prove renders with the real values, and holds the containers whose edits do not come out as intended.
// It returns no proof unless all do.
func (e *editor) prove(ctx context.Context, settings []*setting) (*proof, error) {
	var p *proof
	bad, err := isolate(ctx, e.scope, bundles(settings), func(bundles []*bundle) (failures []failure) {
		p = &proof{follows: map[string][]object.Difference{}}
		for _, b := range bundles {
			p.settings = append(p.settings, b.settings...)
		}
		return e.check(ctx, p)
	})
	for b, why := range bad {
		if b.leaveAnchors() {
			continue
		}
		for _, w := range b.settings {
			for _, n := range w.needs {
				e.hold(n.target, Note{CodeUnproved, fmt.Sprintf("with the edit to %s, %v: make this change by hand", w.site.file(), why)})
			}
		}
	}
	if err != nil || len(bad) > 0 {
		return nil, err
	}
	return p, nil
}

// leaveAnchors turns the bundle's edits of anchors into overrides at their
// aliases, since the anchor seems to serve something else. It reports whether there were any.
func (b *bundle) leaveAnchors() (found bool) {
	for _, w := range b.settings {
		for _, n := range w.needs {
			if at, ok := n.options[0].site.(yamlSite); ok && at.atAnchor {
				at.atAnchor = false
				n.options[0].site, found = at, true
			}
		}
	}
	return found
}

func (e *editor) check(ctx context.Context, p *proof) []failure {
	var d draft
	for _, w := range p.settings {
		if w.stays == "" {
			w.site.put(&d, w.value)
		}
	}
	rendered, overlay, failures := e.renderDraft(ctx, e.scope, &d)
	if len(failures) > 0 {
		return failures
	}
	p.overlay, p.after = overlay, results(p.settings)
	intent := newIntent(e.scope, p.after)
	for _, before := range e.scope.nodes {
		if err := e.checkApp(ctx, p, intent, before, rendered.Node(before.Name)); err != nil {
			failures = append(failures, failure{app: before.Name, err: err})
		}
	}
	return failures
}

func (e *editor) checkApp(ctx context.Context, p *proof, intent *intent, before, now *tree.Node) error {
	if before.Err != nil {
		if now == nil || now.Result != before.Result {
			return fmt.Errorf("app %s may change too, and it does not render, so nothing can be proved of it", before.Name)
		}
		return nil
	}
	if err := intent.arrived(before.Name, object.Index(now.Objects)); err != nil {
		return err
	}
	if now.Result != before.Result {
		for _, diff := range object.Diff(before.Objects, now.Objects) {
			switch {
			case intent.covers(before.Name, diff), e.noise[before.Name][diff.Place()]:
			case intent.explains(before.Name, diff) && !e.isNoise(ctx, before, diff):
				p.follows[before.Name] = append(p.follows[before.Name], diff)
			case !e.isNoise(ctx, before, diff):
				return fmt.Errorf("app %s also changes in %s", before.Name, diff)
			}
		}
	}
	for file := range p.overlay {
		if !intent.edits(before.Name) && before.DependsOn(file) {
			p.unchanged = append(p.unchanged, before.Name)
			break
		}
	}
	return nil
}

// isNoise reports whether two renders of the untouched files differ there too,
// as they do where a chart makes up a password or a certificate.
func (e *editor) isNoise(ctx context.Context, app *tree.Node, diff object.Difference) bool {
	if e.noise[app.Name] == nil {
		e.noise[app.Name] = map[string]bool{}
		fresh := map[string]bool{}
		for n := app; n != nil; n = n.Parent {
			fresh[n.Name] = true
		}
		again, err := e.renderer.Render(ctx, tree.Request{Roots: e.scope.roots, Fresh: fresh})
		if n := again.Node(app.Name); err == nil && n != nil && n.Err == nil {
			for _, d := range object.Diff(app.Objects, n.Objects) {
				e.noise[app.Name][d.Place()] = true
			}
		}
	}
	return e.noise[app.Name][diff.Place()]
}
