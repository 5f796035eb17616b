package gitops

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/snug-k8s/snug/internal/badinput"
	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/render"
	"github.com/snug-k8s/snug/size"
)

// A Subject is the workload that [Explain] is about.
//
// Deprecated: it is exported only for snug explain. Set [recommend.Input.Explain] to get a decision's steps.
type Subject struct {
	// Choose picks it from those that the options select.
	Choose func([]size.WorkloadID) (size.WorkloadID, error)
	// Usage, if set, reads its usage, and leaves only its neighbours' to [Options.Usage].
	Usage UsageFunc
}

// Explain is [Build] for one workload, in every app that renders it. Its entries
// have Steps. Workloads that could share a key with it are decided too, since
// their needs bear on the edit. Having no usage is a hold here, not an error.
func Explain(ctx context.Context, fsys fs.FS, opts Options, subject Subject) (*Plan, error) {
	r, err := loadToDecide(ctx, fsys, opts)
	if err != nil {
		return nil, err
	}
	ids := convert.Slice(r.selected, func(w *workload) size.WorkloadID { return w.ID })
	id, err := subject.Choose(ids)
	if badinput.IsUnknownName(err) {
		err = errors.Join(err, r.unrendered())
	}
	if err != nil {
		return nil, err
	}
	owners := r.narrowTo(id)
	if subject.Usage != nil {
		r.opts.Usage = splitUsage(owners, subject.Usage, opts.Usage)
	}
	if err := r.readUsage(ctx); err != nil && !errors.Is(err, ErrNoUsage) {
		return nil, err
	}
	whole, err := r.plan(ctx)
	if err != nil {
		return nil, err
	}
	return whole.only(ctx, id)
}

// only returns the entries of one workload. Its edit is their own, unless that
// needs the neighbours' too, as under a shared key.
func (p *Plan) only(ctx context.Context, id size.WorkloadID) (*Plan, error) {
	own := slices.DeleteFunc(slices.Clone(p.Containers), func(c Container) bool { return c.ID() != id })
	plan, err := p.Subset(ctx, own)
	if err != nil {
		return nil, err
	}
	if !slices.EqualFunc(own, plan.Containers, func(a, b Container) bool { return a.Proposed == b.Proposed }) {
		plan.change, plan.Files = p.change, p.Files
	}
	plan.Containers = own
	plan.total()
	return plan, nil
}

// unrendered names the apps whose workloads are unknown, or is nil.
func (r *repository) unrendered() error {
	var names []string
	for _, app := range r.apps {
		if app.Error != "" {
			names = append(names, app.Name)
		}
	}
	if names == nil {
		return nil
	}
	return errors.New("these apps do not render, and a scan says why: " + some(names))
}

// narrowTo keeps, of the selected workloads, those in an app that renders id or
// with a value from one of its lines. It returns what to ask for id's usage.
func (r *repository) narrowTo(id size.WorkloadID) (owners []size.WorkloadID) {
	apps, lines := map[*render.App]bool{}, map[render.Source]bool{}
	for _, w := range r.selected {
		if w.ID != id {
			continue
		}
		w.explained = true
		apps[w.app] = true
		owners = append(owners, w.owners()...)
		for _, line := range w.sources() {
			lines[line] = true
		}
	}
	r.selected = slices.DeleteFunc(r.selected, func(w *workload) bool {
		return !apps[w.app] && !slices.ContainsFunc(w.sources(), func(line render.Source) bool { return lines[line] })
	})
	return owners
}

func (w *workload) sources() []render.Source {
	var all []render.Source
	for _, c := range w.Containers {
		all = slices.AppendSeq(all, maps.Values(c.Sources))
	}
	return all
}

// splitUsage reads the subject's workloads with one function, and the others with another.
func splitUsage(subject []size.WorkloadID, readSubject, readOthers UsageFunc) UsageFunc {
	type byWorkload = map[size.WorkloadID]*recommend.Usage
	return func(ctx context.Context, cluster string, workloads []size.WorkloadID, end time.Time) (byWorkload, error) {
		all := byWorkload{}
		for i, read := range []UsageFunc{readSubject, readOthers} {
			forSubject := i == 0
			ids := slices.Clone(workloads)
			ids = slices.DeleteFunc(ids, func(id size.WorkloadID) bool { return slices.Contains(subject, id) != forSubject })
			if len(ids) == 0 {
				continue
			}
			found, err := read(ctx, cluster, ids, end)
			if err != nil {
				return nil, err
			}
			maps.Copy(all, found)
		}
		return all, nil
	}
}
