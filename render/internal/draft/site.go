package draft

import (
	"fmt"
	"maps"
	"slices"

	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/yamledit"
)

// A Site is a place in the repository where a value can be written. It need not exist yet.
type Site interface {
	// ID is the same for two sites that write the same scalar.
	ID() string
	File() string
	Put(*Draft, Literal)
}

// A Literal is the text to write at a site.
type Literal struct {
	Text string
	Bare bool // a number that must stay one, because a template adds the unit
	// Tree, unless nil, is written instead of Text: a decoded value that is not a quantity.
	Tree any
}

// A YAMLSite is a scalar of a YAML or JSON file.
type YAMLSite struct {
	Name     string        // the file
	Root     yamledit.Path // what Path and Copies are relative to
	Path     object.Path
	Copies   []object.Entry // values from other layers that setting this one would hide, and so are written too
	AtAnchor bool           // edit the anchor that the scalar is an alias of
}

// SiteOf returns the site of a scalar that is in a file. The values of one container share the memory of its Root.
func SiteOf(file string, n *yamledit.Node) YAMLSite {
	const ownKeys = 2 // as in requests.cpu
	var own object.Path
	for ; len(own) < ownKeys && n.Parent != nil && n.Parent.Kind == yamledit.MapKind; n = n.Parent {
		own = slices.Insert(own, 0, object.Step{Key: n.Key})
	}
	return YAMLSite{Name: file, Root: n.Path(), Path: own.Shared()}
}

// InFile returns the whole path of the scalar.
func (s YAMLSite) InFile() yamledit.Path { return YAMLPath(s.Root, s.Path) }

// ID implements [Site].
func (s YAMLSite) ID() string { return s.Name + "\x00" + s.InFile().String() }

// File implements [Site].
func (s YAMLSite) File() string { return s.Name }

// Put sets the scalar, and the copies beside it.
func (s YAMLSite) Put(d *Draft, value Literal) {
	d.write(s.Name, func(f *fileEdits) { s.put(f, value) })
}

func (s YAMLSite) put(f *fileEdits, value Literal) {
	for _, entry := range s.Copies {
		f.add(yamledit.Edit{Path: YAMLPath(s.Root, entry.Path), Value: yamlValue(entry.Value)}, false)
	}
	edit := yamledit.Edit{Path: s.InFile(), Value: yamledit.String(value.Text), AtAnchor: s.AtAnchor}
	if value.Tree != nil {
		edit.Value = yamlValue(value.Tree)
	} else if value.Bare {
		edit.Value = yamledit.Plain(value.Text)
	}
	f.add(edit, true)
}

// A TextSite is a quantity inside other text: a template, an env file, ${CPU:=100m}.
type TextSite struct {
	Name       string // the file
	Start, End int
	WholeValue bool // it is all of an unquoted YAML value
}

// ID implements [Site].
func (s TextSite) ID() string { return fmt.Sprintf("%s\x00@%d", s.Name, s.Start) }

// File implements [Site].
func (s TextSite) File() string { return s.Name }

// Put replaces the text.
func (s TextSite) Put(d *Draft, value Literal) {
	text := value.Text
	if _, suffix := object.SplitQuantity(text); s.WholeValue && suffix == "" && !value.Bare {
		text = `"` + text + `"`
	}
	d.draftOf(s.Name).splices[s] = text
}

// YAMLPath returns the path in a file of what is at path below root.
func YAMLPath(root yamledit.Path, path object.Path) yamledit.Path {
	steps := slices.Clone(root)
	for _, step := range path {
		if step.InList {
			steps = append(steps, yamledit.Index(step.Index))
		} else {
			steps = append(steps, yamledit.Key(step.Key))
		}
	}
	return steps
}

// yamlValue converts a decoded value, with the name first in each map as people write it.
func yamlValue(value any) yamledit.Value {
	switch v := value.(type) {
	case map[string]any:
		var pairs []yamledit.Pair
		for _, key := range slices.Sorted(maps.Keys(v)) {
			at := len(pairs)
			if key == "name" {
				at = 0
			}
			pairs = slices.Insert(pairs, at, yamledit.Pair{Key: key, Value: yamlValue(v[key])})
		}
		return yamledit.Map(pairs...)
	case []any:
		items := make([]yamledit.Value, len(v))
		for i, item := range v {
			items[i] = yamlValue(item)
		}
		return yamledit.List(items...)
	case string:
		return yamledit.String(v)
	case nil:
		return yamledit.Plain("null")
	default:
		return yamledit.Plain(object.Text(v))
	}
}

// A TemplateKey is a container in a chart's template that could be given a key for its resources.
type TemplateKey struct {
	At    TextSite // the start of the line after the container's first
	Key   string
	Lines string
}

// A NewKeySite is a value under a key that the same edit adds to a template.
// Releases that do not set the key render as before.
type NewKeySite struct {
	Site
	TemplateKey
}

// ID implements [Site].
func (s NewKeySite) ID() string { return s.Site.ID() + s.At.ID() }

// Put adds the key to the template, and sets the value.
func (s NewKeySite) Put(d *Draft, value Literal) {
	s.At.Put(d, Literal{Text: s.Lines})
	s.Site.Put(d, value)
}

// Touched returns the files that writing at a site changes.
func Touched(s Site) []string {
	if newKey, ok := s.(NewKeySite); ok {
		return []string{s.File(), newKey.At.Name}
	}
	return []string{s.File()}
}
