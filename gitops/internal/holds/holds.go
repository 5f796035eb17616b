// Package holds picks out what holds a plan's containers, for every text that sums that up.
package holds

import (
	"fmt"
	"slices"
	"strings"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/cause"
	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// A Hold is one reason that holds one container.
type Hold struct {
	recommend.Reason
	Container *gitops.Container
}

// Of returns what holds a container, or one resource of a container that changes.
func Of(c gitops.Container) []recommend.Reason {
	switch {
	case c.Action == "": // A scan has no other reasons.
		return c.Reasons
	case c.Action == recommend.Hold && len(c.HeldBy) == 0: // as in a plan written by hand
		return c.Reasons[:min(1, len(c.Reasons))]
	}
	return slices.DeleteFunc(slices.Clone(c.Reasons), func(r recommend.Reason) bool { return !slices.Contains(c.HeldBy, r.Code) })
}

// IsUrgent reports whether a held container would have had an urgent change, had nothing held it.
func IsUrgent(c gitops.Container) bool {
	if c.Action != recommend.Hold {
		return false
	}
	// A kill is past if the limit has been raised since, and usage asks for no more.
	wantsMore := c.Recommended.Get(size.LimitMemory) > c.Current.Get(size.LimitMemory) ||
		c.Recommended.Request(size.Memory) > c.Current.Request(size.Memory)
	return c.Urgent || slices.ContainsFunc(c.Reasons, func(r recommend.Reason) bool {
		return r.Code == recommend.CodeNearLimit || r.Code == recommend.CodeOOMRepeats ||
			r.Code == recommend.CodeOOMKilled && (wantsMore || slices.Contains(c.HeldBy, r.Code))
	})
}

// ByCause groups the holds, the commonest cause first. A container is in a group once. What holds a whole app of these is left out.
func ByCause(containers []gitops.Container, apps []gitops.App) [][]Hold {
	ofApp := map[string]recommend.Reason{}
	for _, app := range apps {
		if app.Hold != nil {
			ofApp[app.Name] = *app.Hold
		}
	}
	var all []Hold
	for i, c := range containers {
		for _, why := range Of(c) {
			if why != ofApp[c.App] {
				all = append(all, Hold{why, &containers[i]})
			}
		}
	}
	groups := cause.Group(all, func(h Hold) string {
		first, _, _ := strings.Cut(h.Text, "\n") // lines of configuration may follow
		return h.Code + " " + cause.Of(first, h.Container.App, h.Container.Name, h.Container.Container)
	})
	groups = convert.Slice(groups, onceEach)
	slices.SortStableFunc(groups, func(a, b []Hold) int { return len(b) - len(a) })
	return groups
}

func onceEach(holds []Hold) []Hold {
	seen := map[*gitops.Container]bool{}
	return slices.DeleteFunc(holds, func(h Hold) bool {
		defer func() { seen[h.Container] = true }()
		return seen[h.Container]
	})
}

// Counts returns "3 hpa, 1 vpa".
func Counts(holds []Hold) string {
	byCode := cause.Group(holds, func(h Hold) string { return h.Code })
	return strings.Join(convert.Slice(byCode, func(group []Hold) string {
		return fmt.Sprintf("%d %s", len(onceEach(group)), group[0].Code)
	}), ", ")
}
