package prove

import (
	"context"

	"github.com/snug-k8s/snug/render/internal/deploy"
	"github.com/snug-k8s/snug/render/internal/draft"
	"github.com/snug-k8s/snug/render/internal/inventory"
	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/place"
	"github.com/snug-k8s/snug/render/internal/yamledit"
	"github.com/snug-k8s/snug/size"
)

// Removal proves that with the overlay, which lacks the values at the settings' sites, containers have these resources and nothing
// else changes. A file that is nil there is deleted.
func (pr *Prover) Removal(
	ctx context.Context, removed []*place.Setting, overlay map[string][]byte, after map[*inventory.Container]size.Resources,
) (*Proof, error) {
	bumps, err := versionBumps(pr.scope.Files, removed)
	if err != nil {
		return nil, err
	}
	for _, b := range bumps {
		chart, err := pr.scope.Files.Parse(b.File)
		if err == nil {
			overlay[b.File], err = chart.Apply([]yamledit.Edit{b.edit(pr.scope.Files)})
		}
		if err != nil {
			return nil, err
		}
	}
	rendered, failures := draft.RenderOverlay(ctx, pr.scope, overlay, nil)
	p := &Proof{Bumps: bumps, Overlay: overlay, After: after}
	edit := &deploy.Edit{Policies: pr.scope.Policies, Overlay: overlay, After: rendered, Diffs: map[string][]object.Difference{}}
	if len(failures) == 0 {
		failures = pr.compare(ctx, p, edit)
	}
	if len(failures) > 0 {
		return nil, failures[0].Err
	}
	for _, s := range removed {
		for _, n := range s.Needs {
			if err := edit.Blocked(n.Node, object.Difference{Object: n.Object, Path: n.Path()}); err != nil {
				return nil, err
			}
		}
	}
	return p, nil
}
