package render

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/render/internal/inventory"
	"github.com/snug-k8s/snug/render/internal/place"
	"github.com/snug-k8s/snug/render/internal/prove"
	"github.com/snug-k8s/snug/size"
)

// A Ref names one container of one app.
type Ref struct {
	App       string
	Workload  size.WorkloadID
	Container string
}

func (r Ref) key() inventory.Ref {
	return inventory.Ref{App: r.App, Workload: r.Workload, Name: r.Container}
}

// A Want asks for a container to have these resources. Fields that equal the
// current ones are left alone; [Repo.Remove] removes one.
type Want struct {
	Ref
	Resources size.Resources
	// Pinned forbids any change to the container, even a raise through a key
	// that it shares with another.
	Pinned bool
	// Stay forbids a shared key to change some fields, beyond what Resources asks for.
	// It has the reason for each, as a clause that follows "as".
	Stay map[size.Field]string
	// Follows lets a shared key lower the fields that the container does not ask to change.
	Follows bool
	Sharing Sharing
	// ResizePolicy is added to the container if it has none.
	ResizePolicy []corev1.ContainerResizePolicy
	Retargets    []Retarget
	// Heap, unless nil, gives the container's heap for the resources that it ends up with, which a shared key may have a say in.
	// If that heap cannot be edited, the container is held with [CodeNoHeapEdit].
	Heap func(size.Resources) []HeapMove
}

// A HeapMove gives a heap setting, such as -Xmx or GOMEMLIMIT, another size. Sizes are as the setting spells them, such as 512m.
type HeapMove struct{ Setting, From, To string }

// Sharing says whether a container may be sized by a value that other apps read too. Such a value takes the largest
// need among its readers, and changes only if each of them has a [Want] that allows it.
type Sharing int

// The values of [Sharing].
const (
	ShareNever Sharing = iota
	ShareLast          // if its app has no place for an override
	ShareFirst         // rather than by an override
)

// A Retarget gives an autoscaler of the container's app a new utilization target.
//
// It stands or falls with the wanted resources of the whole workload: unless
// all come out exactly, its containers are held with [CodeNoRetarget].
type Retarget struct {
	Kind, Name string // a HorizontalPodAutoscaler or a ScaledObject
	Resource   size.Resource
	Container  string // "" for a target on the whole pod
	Percent    int
	// MovesPoint says that the workload is meant to scale at another load afterwards.
	MovesPoint bool
}

// An Outcome says what an edit does to one container.
type Outcome struct {
	Ref
	// Resources is what the container renders with after the edit. It differs
	// from the wanted values if the container is held or shares a key.
	Resources size.Resources
	Heaps     []HeapMove
	Held      bool
	Notes     []Note
}

// A File is the old and new content of one edited file.
type File struct {
	Path     string // slash-separated, from the repository's root, with no symlink in it
	Old, New []byte
	Create   bool // the file does not exist yet
	Delete   bool // the file is to go, which only [Repo.Remove] asks for
}

// A Change is a proved set of edits. Nothing has been written.
type Change struct {
	Files []File // sorted by path
	// Outcomes has one entry for each Want that asks for a change, and one for
	// each other container that changes because it shares a key.
	Outcomes []Outcome
	// Unchanged names the other apps that read an edited file and were proved
	// to render as before. [Repo.Edit] sorts them.
	Unchanged []string
	// Reached names the apps whose files or values the edit changes, in order. It leaves out
	// a parent that only passes values on: one with no container, no other change, and no template that calls fail.
	Reached []string
	// Shared has every reader of each value that several apps share and that a Want asks to change, even if it stays.
	// A value that is not in the file yet has no line.
	Shared map[Ref]map[size.Field]Source
}

// Edit finds and proves the edits that give containers the wanted resources. It
// writes nothing. A container that cannot be edited is held, with the reason in
// its outcome, and the others go on.
func (r *Repo) Edit(ctx context.Context, wants []Want) (*Change, error) {
	parts, err := r.editInBatches(ctx, wants)
	if err != nil {
		return nil, err
	}
	whole := &Change{Outcomes: []Outcome{}, Shared: map[Ref]map[size.Field]Source{}}
	for _, part := range parts {
		whole.Files, whole.Outcomes = append(whole.Files, part.Files...), append(whole.Outcomes, part.Outcomes...)
		whole.Unchanged, whole.Reached = append(whole.Unchanged, part.Unchanged...), append(whole.Reached, part.Reached...)
		maps.Copy(whole.Shared, part.Shared)
	}
	slices.SortFunc(whole.Files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	slices.SortFunc(whole.Outcomes, func(a, b Outcome) int { return a.key().Compare(b.key()) })
	slices.Sort(whole.Unchanged)
	slices.Sort(whole.Reached)
	return whole, nil
}

// editBatch fails with errCrossed if within names apps, and a trial goes beyond their files.
func (r *Repo) editBatch(ctx context.Context, wants []Want, within []string) (*Change, error) {
	req, err := r.request(wants)
	if err != nil {
		return nil, err
	}
	if req.IsEmpty() {
		return r.change(req, nil, &prove.Proof{})
	}
	s, err := r.inventory.EditScope(ctx)
	if err != nil {
		return nil, err
	}
	if within != nil {
		s = s.Fenced(within)
	}
	placer, prover := place.New(req, s, &r.findings, r.editTemplates), prove.New(s)
	defer placer.Close()
	// This ends because an attempt that returns no proof has used up one of finitely many choices:
	// it has held a container or one of its resources, given up or put off one of a field's options,
	// changed a field's unit, or turned a field from shared values to overrides.
	for {
		proof, err := attempt(ctx, placer, prover)
		if err != nil {
			return nil, err
		}
		if s.Crossed() {
			return nil, errCrossed
		}
		if proof != nil {
			return r.change(req, s, proof)
		}
	}
}

// attempt takes the best remaining option of every wanted field from probe to proof. It returns nil as soon as a step finds
// fault with any of them. All fields go together, so the number of renders follows the layers and not the containers.
func attempt(ctx context.Context, placer *place.Placer, prover *prove.Prover) (*prove.Proof, error) {
	settings, ok, err := placer.Place(ctx)
	if err != nil || !ok || placer.HoldInvalid(settings) {
		return nil, err
	}
	proof, err := prover.Settings(ctx, placer, settings)
	if err != nil || proof == nil || placer.Avoid(proof.Settings, proof.Obstacles) {
		return nil, err
	}
	extras, err := placer.PlaceExtras(ctx)
	if err != nil {
		return nil, err
	}
	proof, err = prover.Extras(ctx, proof, extras)
	if err != nil || placer.HoldUnmatched(proof.Extras, proof.After) {
		return nil, err
	}
	return prover.Heaps(ctx, proof, placer)
}

func (r *Repo) request(wants []Want) (*place.Request, error) {
	req := place.NewRequest(r.inventory, r.bindings)
	byRef := func(a, b Want) int { return a.key().Compare(b.key()) }
	for _, w := range slices.SortedFunc(slices.Values(wants), byRef) {
		want := place.Want{
			Resources: w.Resources, Pinned: w.Pinned, Stay: w.Stay, Follows: w.Follows,
			Sharing: place.Sharing(w.Sharing), ResizePolicy: w.ResizePolicy,
		}
		for _, retarget := range w.Retargets {
			want.Retargets = append(want.Retargets, place.Retarget(retarget))
		}
		if w.Heap != nil {
			want.Heap = func(r size.Resources) []place.HeapMove {
				return convert.Slice(w.Heap(r), func(m HeapMove) place.HeapMove { return place.HeapMove(m) })
			}
		}
		if err := req.Add(w.key(), want); err != nil {
			return nil, err
		}
	}
	return req, nil
}

func (r *Repo) change(req *place.Request, s *inventory.Scope, p *prove.Proof) (*Change, error) {
	files, err := r.files(p.Overlay)
	if err != nil {
		return nil, err
	}
	return &Change{
		Files: files, Unchanged: p.Unchanged, Reached: slices.Sorted(maps.Keys(p.Reached)),
		Outcomes: outcomes(req, s, p), Shared: sharedValues(p.Settings),
	}, nil
}

// files returns those that an overlay changes.
func (r *Repo) files(overlay map[string][]byte) (files []File, err error) {
	for _, file := range slices.Sorted(maps.Keys(overlay)) {
		if _, _, missing := r.inventory.Files.Missing(file); missing {
			files = append(files, File{Path: file, New: overlay[file], Create: true})
			continue
		}
		old, err := r.inventory.Files.ReadFile(file)
		if err != nil {
			return nil, err
		}
		if !bytes.Equal(old, overlay[file]) {
			files = append(files, File{Path: file, Old: old, New: overlay[file], Delete: overlay[file] == nil})
		}
	}
	return files, nil
}
