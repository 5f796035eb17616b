// Package draft tries edits out in memory. A [Site] is a place to write a value: a scalar, a piece of text or a new Kustomize
// patch. A [Draft] splices the values into their files and renders the result, and [Isolate] finds those that make that fail.
package draft

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/snug-k8s/snug/render/internal/inventory"
	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/tree"
	"github.com/snug-k8s/snug/render/internal/yamledit"
)

// A Draft collects what sites write, and turns it into the new content of files.
type Draft struct {
	files map[string]*fileDraft
}

type fileDraft struct {
	splices map[TextSite]string
	// writes are worked out only when their file is, since a draft may have every value of a fleet.
	writes []func(*fileEdits)
}

// fileEdits are what the writes to one file come to.
type fileEdits struct {
	edits   []yamledit.Edit
	byPath  map[string]int // into edits
	patches []*newPatch
	byID    map[string]*newPatch
}

func (d *Draft) draftOf(file string) *fileDraft {
	if d.files == nil {
		d.files = map[string]*fileDraft{}
	}
	if d.files[file] == nil {
		d.files[file] = &fileDraft{splices: map[TextSite]string{}}
	}
	return d.files[file]
}

// Edit adds an edit. If its path has one already, that stays unless replace is true.
func (d *Draft) Edit(file string, edit yamledit.Edit, replace bool) {
	d.write(file, func(f *fileEdits) { f.add(edit, replace) })
}

func (d *Draft) write(file string, write func(*fileEdits)) {
	f := d.draftOf(file)
	f.writes = append(f.writes, write)
}

func (f *fileEdits) add(edit yamledit.Edit, replace bool) {
	path := edit.Path.String()
	i, exists := f.byPath[path]
	switch {
	case !exists:
		f.byPath[path] = len(f.edits)
		f.edits = append(f.edits, edit)
	case replace:
		f.edits[i] = edit
	}
}

func (f *fileEdits) patchFor(s PatchSite) *newPatch {
	id := s.patchID()
	if f.byID[id] == nil {
		f.byID[id] = &newPatch{site: s}
		f.patches = append(f.patches, f.byID[id])
	}
	return f.byID[id]
}

// Render renders the scope with the draft applied, or only the named apps unless only is nil. The overlay is the new content
// of each edited file. The failures are the files that could not be edited, or else the apps that rendered before and no longer do.
func (d *Draft) Render(
	ctx context.Context, s *inventory.Scope, only map[string]bool,
) (rendered *tree.Tree, overlay map[string][]byte, failures []Failure) {
	type edited struct {
		file string
		data []byte
		err  error
	}
	all, err := inventory.MapFiles(ctx, s.Files, slices.Sorted(maps.Keys(d.files)), func(file string) edited {
		data, err := d.files[file].apply(file, s.Files)
		return edited{file, data, err}
	})
	if err != nil {
		return nil, nil, []Failure{{Err: err}}
	}
	overlay = map[string][]byte{}
	for _, e := range all {
		if e.err != nil {
			failures = append(failures, Failure{File: e.file, Err: fmt.Errorf("%s cannot be edited there: %w", e.file, e.err)})
		}
		overlay[e.file] = e.data
	}
	if len(failures) > 0 {
		return nil, nil, failures
	}
	rendered, failures = RenderOverlay(ctx, s, overlay, only)
	return rendered, overlay, failures
}

// RenderOverlay is [Draft.Render] for files that are edited already.
func RenderOverlay(ctx context.Context, s *inventory.Scope, overlay map[string][]byte, only map[string]bool) (*tree.Tree, []Failure) {
	rendered, err := s.Render(ctx, tree.Request{Overlay: overlay, Only: only})
	if err != nil {
		return nil, []Failure{{Err: err}}
	}
	return rendered, brokenApps(ctx, s, rendered)
}

func brokenApps(ctx context.Context, s *inventory.Scope, rendered *tree.Tree) []Failure {
	var failed, gone []Failure
	reached, _ := s.Reached(rendered)
	for _, before := range reached {
		switch n := rendered.Node(before.Name); {
		case before.Err != nil:
		case n == nil:
			gone = append(gone, Failure{App: before.Name, Err: fmt.Errorf("app %s is no longer declared", before.Name)})
		case n.Err != nil:
			err := fmt.Errorf("app %s no longer renders: %w", n.Name, s.Files.SafeError(ctx, n))
			failed = append(failed, Failure{App: n.Name, Err: err})
		}
	}
	if len(failed) > 0 { // A failed parent explains those that are gone.
		return failed
	}
	return gone
}

// apply returns the file's new content.
func (f *fileDraft) apply(file string, files *inventory.Files) ([]byte, error) {
	written := fileEdits{byPath: map[string]int{}, byID: map[string]*newPatch{}}
	for _, write := range f.writes {
		write(&written)
	}
	edits := written.edits
	for _, p := range written.patches {
		edit, err := p.edit()
		if err != nil {
			return nil, err
		}
		edits = append(edits, edit)
	}
	if len(f.splices) == 0 {
		original, err := Parse(files, file)
		if err != nil {
			return nil, err
		}
		return original.Apply(edits)
	}
	data, err := files.ReadFile(file)
	if err != nil {
		return nil, err
	}
	// From the end, so that the offsets of the others stay true.
	for _, s := range slices.SortedFunc(maps.Keys(f.splices), func(a, b TextSite) int { return b.Start - a.Start }) {
		data = slices.Concat(data[:s.Start], []byte(f.splices[s]), data[s.End:])
	}
	if len(edits) == 0 {
		return data, nil
	}
	return yamledit.Apply(data, edits)
}

// Parse returns the syntax tree that edits to a file start from. That of a missing file is empty.
func Parse(files *inventory.Files, file string) (*yamledit.File, error) {
	if _, _, missing := files.Missing(file); missing {
		return yamledit.Parse(nil)
	}
	return files.Parse(file)
}

// A Failure is what went wrong with one app, or with editing one file.
type Failure struct {
	App, File string
	Err       error
	// Stray, unless nil, is a difference in a place that no value of an edit may reach.
	Stray *object.Difference
}
