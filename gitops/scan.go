package gitops

import (
	"context"
	"io/fs"
	"iter"
	"slices"

	"github.com/snug-k8s/snug/render"
	"github.com/snug-k8s/snug/size"
)

// Scan renders the repository at the root of fsys, and lists each container's
// current values and their sources. An app that does not render is listed with its error.
func Scan(ctx context.Context, fsys fs.FS, opts Options) (*Plan, error) {
	inv, err := load(ctx, fsys, opts)
	if err != nil {
		return nil, err
	}
	plan := inv.newPlan()
	for _, w := range inv.chosen {
		for _, m := range w.members {
			entry := m.entry
			entry.Reasons = inv.obstacles(m)
			plan.Containers = append(plan.Containers, entry)
		}
	}
	return plan, nil
}

// Rendered yields the workload and name of every container in the repository,
// selected or not. It is complete unless an app did not render or the plan was read from a file.
func (p *Plan) Rendered() (containers iter.Seq2[size.WorkloadID, string], complete bool) {
	var members []*member
	if inv := p.inventory; inv != nil {
		members = inv.order
		complete = !slices.ContainsFunc(inv.repo.Apps(), func(app render.App) bool { return app.Err != nil })
	}
	return func(yield func(size.WorkloadID, string) bool) {
		for _, m := range members {
			if !yield(m.workload.ID, m.entry.Container) {
				return
			}
		}
	}, complete
}
