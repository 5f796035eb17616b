package gitops

import (
	"cmp"
	"context"
	"io/fs"
	"time"
)

// Scan renders the repository at the root of fsys, and lists each container's
// current values and their sources. An app that does not render is listed with its error.
func Scan(ctx context.Context, fsys fs.FS, opts Options) (*Plan, error) {
	r, err := load(ctx, fsys, opts)
	if err != nil {
		return nil, err
	}
	return r.list(time.Time{}), nil
}

// ReadUsage is [Scan] with the usage that [Build] would decide from, in each entry's History. It decides and edits nothing.
// It fails if any cluster does.
func ReadUsage(ctx context.Context, fsys fs.FS, opts Options) (*Plan, error) {
	r, err := loadToDecide(ctx, fsys, opts)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(r.readUsage(ctx), r.outages()); err != nil {
		return nil, err
	}
	return r.list(r.opts.At.UTC()), nil
}

// list returns a plan that proposes nothing.
func (r *repository) list(at time.Time) *Plan {
	plan := r.newPlan(at)
	for _, w := range r.selected {
		for _, c := range w.containers {
			entry := c.entry()
			entry.setHistory(w.usage)
			entry.Reasons = append(r.obstacles(c), c.actuatorWarnings(r.opts.PolicyHash)...)
			plan.Containers = append(plan.Containers, entry)
		}
	}
	return plan
}
