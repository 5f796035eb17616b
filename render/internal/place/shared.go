package place

import (
	"slices"

	"github.com/snug-k8s/snug/render/internal/inventory"
	"github.com/snug-k8s/snug/render/internal/note"
	"github.com/snug-k8s/snug/render/internal/trace"
)

// Sharing is a render.Sharing.
type Sharing int

// The values of [Sharing].
const (
	ShareNever Sharing = iota
	ShareLast
	ShareFirst
)

// mayShareWith reports whether a need could take a site with these hits in other apps.
func (pl *Placer) mayShareWith(n *Need, hits []trace.Hit) bool {
	return (n.IsBystander() || pl.wants[n.Container].Sharing != ShareNever) && pl.watchedApp(hits) == ""
}

// watchedApp returns an app among the hits that was not loaded, or "". Its needs are unknown, so nothing that it reads may change.
func (pl *Placer) watchedApp(hits []trace.Hit) string {
	for _, hit := range hits {
		if pl.inventory.Containers[hit.Ref] != hit.Container {
			return hit.App
		}
	}
	return ""
}

func otherApp(n *Need, hits []trace.Hit) string {
	for _, hit := range hits {
		if hit.App != n.App {
			return hit.App
		}
	}
	return ""
}

// setAside keeps an option that sizes other apps too, for when the app has no place of its own.
func (n *Need) setAside(o option) {
	same := func(other option) bool { return other.Site.ID() == o.Site.ID() && other.Restates == o.Restates }
	if !slices.ContainsFunc(n.shared, same) {
		n.shared = append(n.shared, o)
	}
}

// turnToShared gives a need that has no options left those that it set aside. The file that the fewest apps read comes first,
// so that production's clusters share production's values and not the base. That order is the same for every reader.
func (pl *Placer) turnToShared(n *Need) {
	rank := func(o option) int {
		readers := pl.scope.CountReaders(o.Site.File())
		// Among files with as many readers, the value is changed where it stands, unless it is a chart's default.
		switch {
		case !o.traced:
			return 3*readers + 1
		case pl.isDefault(n):
			return 3*readers + 2
		}
		return 3 * readers
	}
	n.options = slices.SortedStableFunc(slices.Values(n.shared), func(a, b option) int { return rank(a) - rank(b) })
	n.shared, n.together = nil, true
}

// sharedFirst moves the options in files that other apps read to the front.
func (pl *Placer) sharedFirst(n *Need) {
	isShared := func(o option) bool { return pl.scope.ReadByOthers(n.Node, o.Site.File()) }
	isOwn := func(o option) bool { return !isShared(o) }
	n.options = append(slices.DeleteFunc(slices.Clone(n.options), isOwn), slices.DeleteFunc(n.options, isShared)...)
}

// overrideRaises lets each raise that prefers this shared value go on to an override, since another app keeps the value from rising.
// It reports whether there was one.
func (s *Setting) overrideRaises() (found bool) {
	for _, n := range s.Needs {
		if n.PrefersShared && !n.blocked && n.amount > n.Current.Get(n.Field) && s.IsShared() {
			n.together, n.blocked = false, true
			found = true
		}
	}
	return found
}

// Readers returns the fields that a setting sets, and those that it sets today and that an override takes out of its reach.
func (s *Setting) Readers() []*inventory.ResourceField {
	readers := slices.Clone(s.Fields)
	if traced := s.Needs[0].Traced; traced != nil && traced.Site.ID() == s.Site.ID() {
		for _, hit := range traced.Hits {
			if !slices.Contains(s.Fields, hit.ResourceField) {
				readers = append(readers, hit.ResourceField)
			}
		}
	}
	return readers
}

// IsShared reports whether several apps read the setting.
func (s *Setting) IsShared() bool {
	return slices.ContainsFunc(s.Readers(), func(f *inventory.ResourceField) bool { return f.App != s.Needs[0].App })
}

// Code returns that of a note about the setting's other readers.
func (s *Setting) Code() string {
	if s.IsShared() {
		return note.SharedWithApp
	}
	return note.SharedKey
}

// Source returns where the setting stands. A value that is still to be inserted has no line.
func (s *Setting) Source() trace.Source {
	if traced := s.Needs[0].Traced; traced != nil && traced.Site.ID() == s.Site.ID() {
		return traced.Source
	}
	return trace.Source{File: s.Site.File()}
}
