package report

import (
	"slices"
	"strings"
	"sync"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/recommend"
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

// meanings has each reason code's meaning, and whether that is a hold.
var meanings = sync.OnceValue(func() map[string]meaning {
	all := map[string]meaning{}
	for _, r := range slices.Concat(recommend.Reasons(), gitops.Reasons()) {
		text, holds := strings.CutPrefix(r.Text, "Held: ")
		holds = holds || strings.HasPrefix(text, "Not lowered: ") || strings.HasPrefix(text, "Not raised: ")
		all[r.Code] = meaning{strings.ToUpper(text[:1]) + text[1:], holds}
	}
	return all
})

type meaning struct {
	text  string
	holds bool
}

// holds returns what holds a container, or one resource of a container that changes.
func holds(c gitops.Container) []recommend.Reason {
	var found []recommend.Reason
	for i, r := range c.Reasons {
		leads := i == 0 && (c.Action == recommend.Hold || c.Action == "")
		if leads || c.Action != recommend.Keep && meanings()[r.Code].holds {
			found = append(found, r)
		}
	}
	return found
}

func (p *page) hold(code string, item heldItem) {
	i := slices.IndexFunc(p.Holds, func(g holdGroup) bool { return g.Code == code })
	if i < 0 {
		i, p.Holds = len(p.Holds), append(p.Holds, holdGroup{Code: code, Meaning: meanings()[code].text})
	}
	p.Holds[i].Items = append(p.Holds[i].Items, item)
	p.Held++
}
