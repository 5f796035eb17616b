package inventory

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/snug-k8s/snug/render/internal/note"
	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/tree"
	"github.com/snug-k8s/snug/render/internal/workload"
	"github.com/snug-k8s/snug/size"
)

// A Ref names one container of one app.
type Ref struct {
	App      string
	Workload size.WorkloadID
	Name     string
}

// Compare orders by app, workload and container.
func (r Ref) Compare(other Ref) int {
	return cmp.Or(cmp.Compare(r.App, other.App), r.Workload.Compare(other.Workload), cmp.Compare(r.Name, other.Name))
}

// A Container is one container of one app, as rendered from the untouched repository.
type Container struct {
	Ref
	Node      *tree.Node
	DefinedIn *unstructured.Unstructured // the object with the pod template
	Object    object.Key                 // of DefinedIn
	Block     object.Path                // of its resources, in DefinedIn
	Pod       *corev1.PodSpec
	Current   size.Resources
	Fields    []*ResourceField
	Hold      *note.Note
	Defaulted map[size.Resource]string // as in [workload.Container]
}

func (c *Container) String() string {
	return fmt.Sprintf("%s %s (container %s)", c.Workload.Kind, c.Workload.Name, c.Name)
}

// A ResourceField is one request or limit of one rendered container. It need not exist yet.
type ResourceField struct {
	*Container
	Field size.Field
	Text  string // as rendered from the untouched repository
}

// Path returns the field's place in its container's object.
func (f *ResourceField) Path() object.Path { return workload.FieldPath(f.Block, f.Field) }

func (s *Scope) newContainers(n *tree.Node, workloads []workload.Workload) []*Container {
	var containers []*Container
	for i, w := range workloads {
		hold := s.holdOf(n, w)
		for _, found := range w.Containers {
			c := &Container{
				Ref: Ref{n.Name, w.ID, found.Name}, Node: n, DefinedIn: w.DefinedIn, Object: object.KeyOf(w.DefinedIn),
				Pod: &workloads[i].Pod, Block: found.Block, Current: found.Resources, Hold: hold, Defaulted: found.Defaulted,
			}
			for _, f := range size.Fields() {
				c.Fields = append(c.Fields, &ResourceField{Container: c, Field: f, Text: workload.FieldPath(c.Block, f).Text(w.DefinedIn.Object)})
			}
			if c.Hold == nil && c.DependsOnNulls(n.Result) {
				c.Hold = nullsHold(n)
			}
			containers = append(containers, c)
		}
	}
	return containers
}

// holdOf says why no container of the workload can be edited, or returns nil.
func (s *Scope) holdOf(n *tree.Node, w workload.Workload) *note.Note {
	var fields []object.Path
	for _, c := range w.Containers {
		for _, f := range size.Fields() {
			fields = append(fields, workload.FieldPath(c.Block, f))
		}
	}
	switch ignored := s.Policies.Ignores(n, w.DefinedIn, fields); {
	case n.Hold.Code != "":
		return new(n.Hold)
	case ignored != "":
		return &note.Note{Code: note.NotDeployed, Text: ignored}
	case n.DoubtAbout(w.ID.Name).Code != "":
		return new(n.DoubtAbout(w.ID.Name))
	case w.Unmapped != "":
		return new(note.New(note.UnmappedKind, "snug does not know which pods a %s runs. Add these lines to .snug.yaml, "+
			"and check the container's name and the pods' owner against a running pod:\n%s", w.ID.Kind, w.Unmapped))
	case w.Err != nil:
		return &note.Note{Code: note.InvalidWorkload, Text: w.Err.Error()}
	case w.Immutable:
		return new(note.New(note.ImmutableJob,
			"a Job's template cannot change once applied: make it a Helm or Argo CD hook, or set the value by hand and recreate it"))
	}
	return nil
}

// A View reads fields from one render of one app.
type View map[object.Key]*unstructured.Unstructured

// At returns the value at a path of the field's object, or nil.
func (v View) At(f *ResourceField, path object.Path) any {
	if o := v[f.Object]; o != nil {
		return path.Get(o.Object)
	}
	return nil
}

// Read returns the field's text, or "".
func (v View) Read(f *ResourceField) string { return object.Text(v.At(f, f.Path())) }

// Entries returns every value in the container's resources block, requests first.
func (c *Container) Entries() []object.Entry {
	var entries []object.Entry
	for _, section := range []string{"requests", "limits"} {
		object.Walk(object.Keys(section), c.Block.Key(section).Get(c.DefinedIn.Object), func(p object.Path, value any) bool {
			if text := object.Text(value); text != "" {
				entries = append(entries, object.Entry{Path: p, Value: text})
			}
			return true
		})
	}
	return entries
}
