package render

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/snug-k8s/snug/internal/podspec"
	"github.com/snug-k8s/snug/render/internal/draft"
	"github.com/snug-k8s/snug/render/internal/inventory"
	"github.com/snug-k8s/snug/render/internal/place"
	"github.com/snug-k8s/snug/render/internal/prove"
	"github.com/snug-k8s/snug/render/internal/trace"
	"github.com/snug-k8s/snug/size"
)

// A Removal asks to take out the value that sets one field of a container.
type Removal struct {
	Ref
	Field size.Field
	// Was has the field if the value is an override, with the amount that must show once it is gone.
	Was size.Resources
	// Before is the repository before the value was inserted, or nil. A map, a patch or a file
	// that is left empty goes too if Before lacks it. An override goes only if Before lacks it.
	Before fs.FS
}

// A cut is one value in a file, and the fields that ask for its removal.
type cut struct {
	site     draft.YAMLSite
	setting  place.Setting
	removals []Removal
	asked    []int // their places among all
}

// Remove finds and proves the edits that take values out. It writes nothing. A value that cannot
// be removed stops no other: refused says why, at the index of its removal.
func (r *Repo) Remove(ctx context.Context, removals []Removal) (change *Change, refused []error, err error) {
	s, err := r.inventory.EditScope(ctx)
	if err != nil {
		return nil, nil, err
	}
	refused = make([]error, len(removals))
	cuts := r.findCuts(s, removals, refused)
	prover, proof := prove.New(s), &prove.Proof{}
	// Usually all can go, and one render shows it. Otherwise each is tried with those that have passed.
	if all, err := proveCuts(ctx, s, prover, cuts); err == nil {
		proof, cuts = all, nil
	}
	var passed []*cut
	for _, c := range cuts {
		more, err := proveCuts(ctx, s, prover, append(passed, c))
		if err == nil {
			proof, passed = more, append(passed, c)
		}
		for _, i := range c.asked {
			refused[i] = err
		}
	}
	files, err := r.files(proof.Overlay)
	return &Change{Files: files, Unchanged: proof.Unchanged, Reached: slices.Sorted(maps.Keys(proof.Reached))}, refused, errors.Join(err, ctx.Err())
}

// findCuts puts limits first, since a request that comes back may be above one.
func (r *Repo) findCuts(s *inventory.Scope, removals []Removal, refused []error) (cuts []*cut) {
	bySite := map[string]*cut{}
	for i, removal := range removals {
		c := r.inventory.Containers[removal.key()]
		if c == nil {
			refused[i] = fmt.Errorf("app %s renders no container %s in %s", removal.App, removal.Container, removal.Workload)
			continue
		}
		field := c.Fields[slices.IndexFunc(c.Fields, func(f *inventory.ResourceField) bool { return f.Field == removal.Field })]
		site, err := removable(s, field, r.bindings[field], removal)
		if refused[i] = err; err != nil {
			continue
		}
		found := bySite[site.ID()]
		if found == nil {
			found = &cut{site: site}
			found.setting.Site, bySite[site.ID()] = site, found
			if cuts = append(cuts, found); removal.Field.IsLimit() {
				cuts = slices.Insert(cuts[:len(cuts)-1], 0, found)
			}
		}
		found.setting.Needs = append(found.setting.Needs, &place.Need{ResourceField: field})
		found.removals, found.asked = append(found.removals, removal), append(found.asked, i)
	}
	return cuts
}

func removable(s *inventory.Scope, f *inventory.ResourceField, b *trace.Binding, removal Removal) (site draft.YAMLSite, err error) {
	if f.Hold != nil {
		return site, errors.New(f.Hold.Text)
	}
	if b == nil {
		return site, errors.New("no line of this repository sets it")
	}
	site, isValue := b.Site.(draft.YAMLSite)
	file := b.Site.File()
	parsed, err := s.Files.Parse(file)
	switch why, other := s.Files.WhyReadOnly(file), s.MayAlsoRead(f.Node, file); {
	case !isValue || err != nil:
		return site, errors.New("it is part of a template or other text")
	case why != "":
		return site, fmt.Errorf("%s %s", file, why)
	case other != "":
		return site, fmt.Errorf("app %s may read %s too, and does not render", other, file)
	case removal.Was.Has(f.Field) && !place.WasInserted(file, parsed.Get(site.InFile()), removal.Before):
		return site, errors.New("it was there before")
	}
	return site, nil
}

func proveCuts(ctx context.Context, s *inventory.Scope, prover *prove.Prover, cuts []*cut) (*prove.Proof, error) {
	if len(cuts) == 0 {
		return &prove.Proof{}, nil
	}
	var settings []*place.Setting
	after, insertions := map[*inventory.Container]size.Resources{}, map[string][]place.Insertion{}
	for _, c := range cuts {
		settings = append(settings, &c.setting)
		for i, removal := range c.removals {
			container := c.setting.Needs[i].Container
			resources, known := after[container]
			if !known {
				resources = container.Current
			}
			after[container] = podspec.Overlay(resources.Without(removal.Field), removal.Was)
			insertions[c.site.Name] = append(insertions[c.site.Name], place.Insertion{Path: c.site.InFile(), Before: removal.Before})
		}
	}
	for container, resources := range after {
		if above := podspec.FirstAboveLimit(resources); above != "" {
			return nil, fmt.Errorf("the %s request of %s would be above its limit", above, container)
		}
	}
	overlay := map[string][]byte{}
	for file, inFile := range insertions {
		text, readErr := s.Files.ReadFile(file)
		parsed, err := s.Files.Parse(file)
		if err = errors.Join(readErr, err); err == nil {
			overlay[file], err = place.Remove(file, parsed, text, inFile)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	return prover.Removal(ctx, settings, overlay, after)
}
