package place

import (
	"context"

	"github.com/snug-k8s/snug/render/internal/draft"
	"github.com/snug-k8s/snug/render/internal/trace"
)

// ShownIn returns the settings whose values show where an app changes and should not, each with the index of the first such failure.
// Probes tell that in one render, which the cache often has from [Placer.Place]. A search by trials takes a dozen.
func (pl *Placer) ShownIn(ctx context.Context, settings []*Setting, failures []draft.Failure) (map[*Setting]int, error) {
	apps := map[string]bool{}
	for _, f := range failures {
		apps[f.App] = apps[f.App] || f.Stray != nil
	}
	var probes []*trace.Probe
	byID := map[string]*Setting{}
	for _, s := range settings {
		if app := s.Needs[0].App; apps[app] {
			probes, byID[s.Site.ID()] = append(probes, &trace.Probe{Site: s.Site, Suffix: s.suffix, App: app}), s
		}
	}
	if len(probes) == 0 {
		return nil, nil
	}
	seen, err := trace.Observe(ctx, pl.scope, pl.numbers, probes)
	if err != nil {
		return nil, err
	}
	shown := map[*Setting]int{}
	for i, f := range failures {
		if f.Stray == nil {
			continue
		}
		for _, id := range seen.SitesAt(f.App, *f.Stray) {
			s := byID[id]
			if _, known := shown[s]; s != nil && !known && len(s.Changed()) > 0 {
				shown[s] = i
			}
		}
	}
	return shown, nil
}
