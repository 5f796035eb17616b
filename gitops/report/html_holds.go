package report

import (
	"slices"
	"strings"
	"sync"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/render"
)

// A holdGroup is what is held for one kind of reason.
type holdGroup struct {
	Code, Meaning string
	Items         []heldItem
}

type heldItem struct {
	Row        string // its anchor, or "" for an app
	Name, Text string
}

// meanings has each reason code's meaning.
var meanings = sync.OnceValue(func() map[string]string {
	all := map[string]string{}
	for _, r := range slices.Concat(recommend.Reasons(), gitops.Reasons()) {
		text := strings.TrimPrefix(r.Text, "Held: ") // The heading says so.
		all[r.Code] = strings.ToUpper(text[:1]) + text[1:]
	}
	for _, n := range render.Codes() {
		all[n.Code] = n.Text
	}
	return all
})

// holds returns what holds a container, or one resource of a container that changes.
func holds(c gitops.Container) []recommend.Reason {
	switch {
	case c.Action == "": // A scan has no other reasons.
		return c.Reasons
	case c.Action == recommend.Hold && len(c.HeldBy) == 0: // as in a plan written by hand
		return c.Reasons[:min(1, len(c.Reasons))]
	}
	return slices.DeleteFunc(slices.Clone(c.Reasons), func(r recommend.Reason) bool { return !slices.Contains(c.HeldBy, r.Code) })
}

func (p *page) hold(code string, item heldItem) {
	i := slices.IndexFunc(p.Holds, func(g holdGroup) bool { return g.Code == code })
	if i < 0 {
		i, p.Holds = len(p.Holds), append(p.Holds, holdGroup{Code: code, Meaning: meanings()[code]})
	}
	p.Holds[i].Items = append(p.Holds[i].Items, item)
	p.Held++
}
