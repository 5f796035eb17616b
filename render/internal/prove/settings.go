package prove

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/snug-k8s/snug/render/internal/draft"
	"github.com/snug-k8s/snug/render/internal/inventory"
	"github.com/snug-k8s/snug/render/internal/place"
)

// This file finds the settings that are at fault when a proof fails.

// A settingGroup is the settings that stand or fall together: those of one container, and of any that share a key with it.
type settingGroup struct{ settings []*place.Setting }

func (g *settingGroup) WrittenFor() (app string, files []string) {
	for _, s := range g.settings {
		files = append(files, draft.Touched(s.Site)...)
	}
	return g.settings[0].Needs[0].App, files
}

// Likeness is the same for groups that set the same keys.
func (g *settingGroup) Likeness() (keys string) {
	for _, s := range g.settings {
		keys += draft.KeyOf(s.Site) + " "
	}
	return keys
}

// madeFor returns the container whose change a need serves.
func madeFor(n *place.Need) *inventory.Container { return cmp.Or(n.Raise, n).Container }

func groupSettings(settings []*place.Setting) []*settingGroup {
	var all []*settingGroup
	owner := map[*inventory.Container]*settingGroup{}
	for _, s := range settings {
		g := &settingGroup{}
		for _, n := range s.Needs {
			if other := owner[madeFor(n)]; other != nil {
				g.settings = append(g.settings, other.settings...)
				other.settings = nil
			}
		}
		g.settings = append(g.settings, s)
		for _, member := range g.settings {
			for _, n := range member.Needs {
				owner[madeFor(n)] = g
			}
		}
		all = append(all, g)
	}
	return slices.DeleteFunc(all, func(g *settingGroup) bool { return len(g.settings) == 0 })
}

// Settings renders with the real values, and gives up the options that do not come out as intended.
// It returns no proof unless all do.
func (pr *Prover) Settings(ctx context.Context, pl *place.Placer, settings []*place.Setting) (*Proof, error) {
	groups := groupSettings(settings)
	whole := proofOf(groups)
	failures := pr.check(ctx, whole)
	if len(failures) == 0 {
		return whole, ctx.Err()
	}
	shown, err := pl.ShownIn(ctx, settings, failures)
	if err != nil {
		return nil, err
	}
	for _, g := range groups {
		failed := slices.DeleteFunc(slices.Clone(g.settings), func(s *place.Setting) bool { _, ok := shown[s]; return !ok })
		if len(failed) > 0 {
			first := slices.MinFunc(failed, func(a, b *place.Setting) int { return shown[a] - shown[b] })
			g.reject(failed, failures[shown[first]].Err)
		}
	}
	if len(shown) > 0 {
		return nil, nil
	}
	return pr.search(ctx, groups, failures)
}

// search is [Prover.Settings] for faults that only trials can trace.
func (pr *Prover) search(ctx context.Context, groups []*settingGroup, failures []draft.Failure) (*Proof, error) {
	p, bad, err := pr.isolate(ctx, groups, failures)
	if err != nil || len(bad) == 0 {
		return p, err
	}
	failing, err := pr.failingSettings(ctx, slices.DeleteFunc(groups, func(g *settingGroup) bool { return bad[g] == nil }))
	if err != nil {
		return nil, err
	}
	for g, why := range bad {
		failed := failing[g]
		if len(failed) == 0 { // They fail only together.
			failed = g.settings
		}
		g.reject(failed, why)
	}
	return nil, nil
}

// reject gives up the group's failed settings, unless another unit may do.
func (g *settingGroup) reject(failed []*place.Setting, why error) {
	if _, wrongUnit := errors.AsType[unitError](why); wrongUnit && place.KeepUnits(g.settings, failed) {
		return
	}
	for _, s := range failed {
		s.Reject(why)
	}
}

func proofOf(groups []*settingGroup) *Proof {
	p := &Proof{}
	for _, g := range groups {
		p.Settings = append(p.Settings, g.settings...)
	}
	return p
}

// isolate returns the groups that fail, and the proof of the others. known are the failures of all together, or nil.
func (pr *Prover) isolate(ctx context.Context, all []*settingGroup, known []draft.Failure) (p *Proof, bad map[*settingGroup]error, err error) {
	bad, err = draft.Isolate(ctx, pr.scope, all, func(groups []*settingGroup) []draft.Failure {
		if known != nil && len(groups) == len(all) {
			return known
		}
		p = proofOf(groups)
		return pr.check(ctx, p)
	})
	return p, bad, err
}

// failingSettings returns the settings of each failed group that fail without the rest of it.
// The groups' first settings are tried together, then their second, so that many groups take no more rounds than one.
func (pr *Prover) failingSettings(ctx context.Context, groups []*settingGroup) (map[*settingGroup][]*place.Setting, error) {
	failing := map[*settingGroup][]*place.Setting{}
	var rounds [][]*settingGroup
	partOf := map[*settingGroup]*settingGroup{}
	for _, g := range groups {
		switch {
		case len(g.settings) == 1:
			failing[g] = g.settings
		case slices.ContainsFunc(g.settings, (*place.Setting).KeepsBystanders):
			failing[g] = pr.failingWithBystanders(ctx, g)
		default:
			for i := range g.settings {
				if i == len(rounds) {
					rounds = append(rounds, nil)
				}
				single := &settingGroup{g.settings[i : i+1]}
				rounds[i], partOf[single] = append(rounds[i], single), g
			}
		}
	}
	for _, singles := range rounds {
		_, bad, err := pr.isolate(ctx, singles, nil)
		if err != nil {
			return nil, err
		}
		for single := range bad {
			failing[partOf[single]] = append(failing[partOf[single]], single.settings...)
		}
	}
	return failing, nil
}

// failingWithBystanders is failingSettings for a group that has overrides for bystanders.
func (pr *Prover) failingWithBystanders(ctx context.Context, g *settingGroup) []*place.Setting {
	// A bystander's override changes nothing by itself, and the others need it.
	overrides := slices.DeleteFunc(slices.Clone(g.settings), func(s *place.Setting) bool { return !s.KeepsBystanders() })
	failing := slices.DeleteFunc(slices.Clone(overrides), func(s *place.Setting) bool {
		return len(pr.check(ctx, &Proof{Settings: []*place.Setting{s}})) == 0
	})
	if len(failing) > 0 {
		return failing
	}
	return slices.DeleteFunc(slices.Clone(g.settings), func(s *place.Setting) bool {
		return s.KeepsBystanders() || len(pr.check(ctx, &Proof{Settings: append(slices.Clip(overrides), s)})) == 0
	})
}
