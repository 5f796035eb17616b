package heaps

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/snug-k8s/snug/internal/heap"
	"github.com/snug-k8s/snug/internal/podspec"
	"github.com/snug-k8s/snug/render/internal/draft"
	"github.com/snug-k8s/snug/render/internal/inventory"
	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/place"
	"github.com/snug-k8s/snug/render/internal/tree"
	"github.com/snug-k8s/snug/size"
)

// firstProbe starts the probes at numbers that no one types, and that a variable such as HEAP_SIZE still takes for mebibytes.
const firstProbe = 200003

// WrittenFor makes a carrier a suspect for [draft.Isolate].
func (c *carrier) WrittenFor() (string, []string) { return "", []string{c.site.File()} }

// A hit is a probe seen in one of a container's sizes.
type hit struct {
	inventory.Ref
	index int    // among its sizes
	unit  string // that the container gets with it
}

// An observation is the result of rendering with probes.
type observation struct {
	rendered *tree.Tree
	numbers  map[slot]string
	hits     map[slot][]hit
}

// probe tries the first option of each need, and either gives the need its writes or gives the option up.
func (s *search) probe(ctx context.Context, open []*need) error {
	var carriers []*carrier
	byID := map[string]*carrier{}
	for _, n := range open {
		for _, c := range n.options[0].carriers {
			first := byID[c.site.ID()]
			if first == nil {
				byID[c.site.ID()], carriers = c, append(carriers, c)
			} else if first.text == c.text {
				first.addSpans(c.spans)
			}
		}
	}
	seen, err := s.observe(ctx, carriers)
	if err != nil {
		return err
	}
	for _, n := range open {
		var own []slot
		for _, c := range n.options[0].carriers {
			first := byID[c.site.ID()]
			for _, at := range first.spans {
				own = append(own, slot{first, at})
			}
		}
		if n.writes = s.writesOf(n, own, seen); n.writes == nil {
			n.giveUp()
		}
	}
	return nil
}

func (c *carrier) addSpans(more []span) {
	c.spans = slices.Concat(c.spans, more)
	slices.SortFunc(c.spans, func(a, b span) int { return a.start - b.start })
	c.spans = slices.Compact(c.spans)
}

func (s *search) observe(ctx context.Context, carriers []*carrier) (*observation, error) {
	seen := &observation{numbers: map[slot]string{}, hits: map[slot][]hit{}}
	byNumber := map[string]slot{}
	for _, c := range carriers {
		for _, at := range c.spans {
			number := strconv.Itoa(firstProbe + len(byNumber))
			seen.numbers[slot{c, at}], byNumber[number] = number, slot{c, at}
		}
	}
	_, err := draft.Isolate(ctx, s.scope, carriers, func(carriers []*carrier) (failures []draft.Failure) {
		var d draft.Draft
		for _, c := range carriers {
			texts := map[span]string{}
			for _, at := range c.spans {
				texts[at] = seen.numbers[slot{c, at}] + at.unit
			}
			c.put(&d, texts)
		}
		seen.rendered, _, failures = d.Render(ctx, s.scope, nil)
		return failures
	})
	if err != nil {
		return nil, err
	}
	now := s.read(seen.rendered)
	for _, ref := range slices.SortedFunc(maps.Keys(now), inventory.Ref.Compare) {
		for i, got := range now[ref].sizes {
			if at, isProbe := byNumber[got.Number]; isProbe && len(now[ref].sizes) == len(s.before[ref].sizes) {
				seen.hits[at] = append(seen.hits[at], hit{ref, i, got.Unit})
			}
		}
	}
	return seen, nil
}

// writesOf returns the text for each slot that sets one of the need's sizes, or nil unless they set all that should change.
func (s *search) writesOf(n *need, slots []slot, seen *observation) map[slot]string {
	writes, reached := map[slot]string{}, map[int]bool{}
	for _, at := range slots {
		for _, h := range seen.hits[at] {
			if h.Ref != n.Ref || !n.changes(h.index) {
				continue
			}
			text := textFor(at, h, n.want[h.index])
			if text == "" {
				n.blockedBy("%s takes its unit, %s, from elsewhere than %s, and %s is no whole number of that. Give it in mebibytes.",
					n.old[h.index].Name, h.unit, at.site.File(), n.want[h.index].Text())
			}
			if text == "" || !s.mayWrite(n, at, seen) || !s.othersAgree(n, at, text, seen) {
				return nil
			}
			writes[at], reached[h.index] = text, true
		}
	}
	for i := range n.old {
		if n.changes(i) && !reached[i] {
			return nil
		}
	}
	return writes
}

// textFor returns what a slot must have for a container to get a size, or "" if the slot does not decide the unit.
func textFor(at slot, h hit, want heap.Size) string {
	switch h.unit {
	case want.Unit:
		return want.Number + at.unit
	case at.unit:
		return want.Text()
	}
	return ""
}

func (s *search) mayWrite(n *need, at slot, seen *observation) bool {
	file := at.site.File()
	if why := s.placer.WhyNotEditable(n.Node, file); why != "" {
		n.blockedBy("it is set in %s, which %s, and no override reaches it. Change what the file is made from.", file, why)
		return false
	}
	if other := s.scope.MayAlsoRead(n.Node, file); other != "" {
		n.blockedBy("it is set in %s, which app %s may read too, and that app does not render. Mend it first.", file, other)
		return false
	}
	if inSecret(seen.rendered, seen.numbers[at]) {
		n.blockedBy("it comes through a Secret, which snug never edits. Set it in a values file or a ConfigMap.")
		return false
	}
	return at.override || n.options[0].last || !s.placer.IsChartDefault(n.Node, file)
}

func inSecret(rendered *tree.Tree, number string) bool {
	for _, n := range rendered.Nodes {
		for _, o := range n.Objects() {
			if o.GetKind() != podspec.Secret {
				continue
			}
			text := fmt.Sprint(o.Object["stringData"])
			for _, value := range object.Keys("data").Map(o.Object) {
				data, _ := base64.StdEncoding.DecodeString(object.Text(value)) // what does not decode has no probe
				text += string(data)
			}
			if strings.Contains(text, number) {
				return true
			}
		}
	}
	return false
}

// othersAgree reports whether every size that a slot sets should become what this text makes of it. Another app's must also
// get its memory from the same value as the need's, or the two would not be in one pull request.
func (s *search) othersAgree(n *need, at slot, text string, seen *observation) bool {
	for _, h := range seen.hits[at] {
		i := slices.IndexFunc(s.needs, func(other *need) bool { return other.Ref == h.Ref })
		agrees := i >= 0 && textFor(at, h, s.needs[i].want[h.index]) == text
		switch {
		case agrees && (h.App == n.App || s.sharesMemory(n.Ref, h.Ref)):
			continue
		case h.Ref == n.Ref:
			n.blockedBy("one value in %s sets %s and another of its sizes. Give each a value of its own.",
				at.site.File(), n.old[h.index].Name)
		default:
			name := nameOfRef(h.Ref)
			if h.App != n.App {
				name += " in app " + h.App
			}
			n.blockedBy("its setting in %s is also that of %s, and no override reaches it. Give it a heap setting of its own.",
				at.site.File(), name)
		}
		return false
	}
	return true
}

func nameOfRef(ref inventory.Ref) string { return (&inventory.Container{Ref: ref}).String() }

func (s *search) sharesMemory(a, b inventory.Ref) bool {
	return slices.ContainsFunc(s.settings, func(setting *place.Setting) bool {
		sets := func(ref inventory.Ref) bool {
			return slices.ContainsFunc(setting.Changed(), func(f *inventory.ResourceField) bool {
				return f.Ref == ref && f.Field.Resource() == size.Memory
			})
		}
		return sets(a) && sets(b)
	})
}
