package gitops

import (
	"iter"
	"slices"

	"github.com/snug-k8s/snug/render"
	"github.com/snug-k8s/snug/size"
)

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
