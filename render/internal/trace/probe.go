package trace

import (
	"context"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"github.com/snug-k8s/snug/render/internal/draft"
	"github.com/snug-k8s/snug/render/internal/inventory"
	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/tree"
)

// firstProbe starts the probes at numbers that no one types. They stay under a
// million, above which Helm prints a number with an exponent.
const firstProbe = 300007

// A Probe is a unique quantity written at a site, to see where it arrives.
type Probe struct {
	Site   draft.Site
	Suffix string // that of the value it replaces, so that it passes the same checks
	App    string // the app it is meant for, if any
}

// WrittenFor makes a probe a suspect for [draft.Isolate].
func (p *Probe) WrittenFor() (string, []string) { return p.App, draft.Touched(p.Site) }

// Likeness lets [draft.Isolate] take probes at the same key for alike.
func (p *Probe) Likeness() string { return draft.KeyOf(p.Site) }

// A Hit is a probe seen at a field.
type Hit struct {
	*inventory.ResourceField
	Unit string // what a template appended, as in {{ .Values.megabytes }}Mi
}

// Numbers gives each site the number of its probe. A site keeps it, so an app whose probes are unchanged is not rendered again.
type Numbers struct {
	byID  map[string]int
	sites []numberedSite
}

type numberedSite struct{ id, suffix string }

func (ns *Numbers) number(id string) int {
	if ns.byID == nil {
		ns.byID = map[string]int{}
	}
	if _, ok := ns.byID[id]; !ok {
		ns.byID[id] = len(ns.sites)
		ns.sites = append(ns.sites, numberedSite{id: id})
	}
	return ns.byID[id]
}

// Literal returns the probe for the site with that ID.
func (ns *Numbers) Literal(id, suffix string) draft.Literal {
	n := ns.number(id)
	ns.sites[n].suffix = suffix
	return draft.Literal{Text: strconv.Itoa(firstProbe+n) + suffix, Bare: suffix == ""}
}

// Len returns how many sites have a number.
func (ns *Numbers) Len() int { return len(ns.sites) }

// site returns the site whose probe has these digits, or nil.
func (ns *Numbers) site(digits string) *numberedSite {
	n, err := strconv.Atoi(digits)
	if n -= firstProbe; err != nil || n < 0 || n >= len(ns.sites) {
		return nil
	}
	return &ns.sites[n]
}

// Read returns the ID of the site whose probe is in the text that a field renders with, or "", and the unit that a template appended.
func (ns *Numbers) Read(text string, f *inventory.ResourceField) (id, unit string) {
	rest := strings.TrimLeft(text, "0123456789")
	site := ns.site(strings.TrimSuffix(text, rest))
	if site == nil || text == f.Text {
		return "", ""
	}
	unit, ok := strings.CutPrefix(rest, site.suffix)
	if !ok {
		return "", ""
	}
	return site.id, unit
}

// An Observation is the result of rendering with probes.
type Observation struct {
	Hits    map[string][]Hit // by site id
	Refused map[*Probe]error // the probes with which some app did not render
	// unseen are the apps that do not render even without probes, so that nothing can be seen to arrive in them.
	unseen  []unseenApp
	numbers *Numbers

	rendered *tree.Tree
	viewed   string // the app whose view was asked for last
	view     inventory.View
}

// View returns what an app renders with the probes. It is cheapest to ask for one app after another.
func (o *Observation) View(app string) inventory.View {
	if o.view == nil || o.viewed != app {
		o.viewed, o.view = app, object.Index(o.rendered.Node(app).Objects())
	}
	return o.view
}

var digits = regexp.MustCompile(`\d+`)

// SitesAt returns the IDs of the sites whose probes an app shows in the place of a difference.
func (o *Observation) SitesAt(app string, diff object.Difference) (ids []string) {
	probed := o.View(app)[diff.Object]
	if probed == nil {
		return nil
	}
	for _, number := range digits.FindAllString(diff.Path.Text(probed.Object), -1) {
		if site := o.numbers.site(number); site != nil && !strings.Contains(object.Text(diff.Old), number) {
			ids = append(ids, site.id)
		}
	}
	return ids
}

type unseenApp struct {
	*tree.Node
	before, probed string // its sources, without and with the probes that its parent passes down
}

func sourcesText(n *tree.Node) string {
	text, _ := json.Marshal(n.Sources) // plain data always encodes
	return string(text)
}

// Observe writes the probes, renders, and reads every field in scope.
func Observe(ctx context.Context, s *inventory.Scope, ns *Numbers, probes []*Probe) (*Observation, error) {
	var rendered *tree.Tree
	refused, err := draft.Isolate(ctx, s, probes, func(probes []*Probe) (failures []draft.Failure) {
		var d draft.Draft
		for _, p := range probes {
			p.Site.Put(&d, ns.Literal(p.Site.ID(), p.Suffix))
		}
		rendered, _, failures = d.Render(ctx, s, nil)
		return failures
	})
	if err != nil {
		return nil, err
	}
	o := &Observation{Hits: map[string][]Hit{}, Refused: refused, rendered: rendered, numbers: ns}
	reached, _ := s.Reached(rendered)
	for _, before := range reached {
		n := rendered.Node(before.Name)
		if before.Err != nil && n != nil {
			o.unseen = append(o.unseen, unseenApp{n, sourcesText(before), sourcesText(n)})
		}
		if before.Err != nil || n.Result == before.Result {
			continue
		}
		v := o.View(n.Name)
		for _, f := range s.Fields[n.Name] {
			if id, unit := ns.Read(v.Read(f), f); id != "" {
				o.Hits[id] = append(o.Hits[id], Hit{f, unit})
			}
		}
	}
	return o, nil
}

// UnseenApp returns an app that does not render and that the site's probe may have reached, or "".
func (o *Observation) UnseenApp(at draft.Site) string {
	number := strconv.Itoa(firstProbe + o.numbers.number(at.ID()))
	for _, u := range o.unseen {
		// The digits may have been there before, as in an image's digest.
		if u.Read(at.File()) || u.probed != u.before && strings.Count(u.probed, number) > strings.Count(u.before, number) {
			return u.Name + " (which does not render)"
		}
	}
	return ""
}
