// Package trace finds out which places in a repository set which fields. It writes a unique number,
// a probe, at each place, renders, and looks for the numbers in the result.
package trace

import (
	"bytes"
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/snug-k8s/snug/render/internal/draft"
	"github.com/snug-k8s/snug/render/internal/inventory"
	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/yamledit"
	"github.com/snug-k8s/snug/size"
)

// A Binding ties a value in a file to the fields that it sets.
type Binding struct {
	Probe
	Source Source
	Hits   []Hit
	InText bool // part of a template or other text, not a value of its own
	// anchor is the binding of the anchored scalar, if this is its only alias.
	anchor *Binding
}

// A Source is where a value stands.
type Source struct {
	File string
	Line int
}

// Bindings says where the value of each field comes from. It lacks those that are unset, or set outside the repository.
type Bindings map[*inventory.ResourceField]*Binding

// Fields finds the source of every field, with one more render of each app: each
// scalar that could be a source gets a probe, and the fields show which won.
func Fields(ctx context.Context, s *inventory.Scope) (Bindings, error) {
	wanted := RenderedAmounts(slices.Collect(maps.Values(s.Fields))...)
	read := map[string]bool{}
	for _, n := range s.Nodes {
		for _, key := range n.SizeKeys {
			wanted.keys[key] = true
		}
		for _, file := range slices.Concat(n.Reads, n.Via) {
			if n.Err == nil {
				read[file] = true
			}
		}
	}
	byFile, err := inventory.MapFiles(ctx, s.Files, slices.Sorted(maps.Keys(read)), func(file string) []*Binding {
		return candidates(s.Files, file, wanted)
	})
	if err != nil {
		return nil, err
	}
	all := slices.Concat(byFile...)
	var probes []*Probe
	for _, b := range all {
		probes = append(probes, &b.Probe)
	}
	seen, err := Observe(ctx, s, &Numbers{}, probes)
	if err != nil {
		return nil, err
	}
	found := Bindings{}
	for _, b := range all {
		b.Hits = seen.Hits[b.Site.ID()]
		for _, hit := range b.Hits {
			found[hit.ResourceField] = b
		}
	}
	for _, b := range all {
		// An anchor that serves one place is edited where it stands, not overridden at its alias.
		if at, ok := b.Site.(draft.YAMLSite); ok && b.anchor != nil && len(b.anchor.Hits) == 0 {
			at.AtAnchor = true
			b.Site = at
		}
	}
	return found, nil
}

// Amounts holds what the fields show. Only a scalar that matches one can be a source, and the rest are left undisturbed.
type Amounts struct {
	values  map[size.Resource]map[int64]bool
	numbers map[string]bool // without their units
	keys    map[string]bool // those that hold a size, whatever they are called
}

// RenderedAmounts collects what the fields of some apps show.
func RenderedAmounts(apps ...[]*inventory.ResourceField) Amounts {
	a := Amounts{
		values: map[size.Resource]map[int64]bool{size.CPU: {}, size.Memory: {}}, numbers: map[string]bool{}, keys: map[string]bool{},
	}
	for _, fields := range apps {
		for _, f := range fields {
			if number, _ := object.SplitQuantity(f.Text); number != "" {
				a.numbers[number] = true
				a.values[f.Field.Resource()][f.Current.Get(f.Field)] = true
			}
		}
	}
	return a
}

// Match reports whether the text is a quantity that some field shows.
func (a Amounts) Match(text string) bool {
	number, suffix := object.SplitQuantity(text)
	if number == "" || (suffix == "" && a.numbers[number]) {
		return number != ""
	}
	for resource, values := range a.values {
		if amount, err := resource.Parse(text); err == nil && values[amount] {
			return true
		}
	}
	return false
}

// isEntry reports whether a scalar is an entry of a ConfigMap or Secret that is known to hold a size.
func (a Amounts) isEntry(n *yamledit.Node) bool {
	return a.keys[n.Key] && n.Parent != nil && (n.Parent.Key == "data" || n.Parent.Key == "stringData")
}

func (a Amounts) hasKeyIn(data []byte) bool {
	for key := range a.keys {
		if bytes.Contains(data, []byte(key)) {
			return true
		}
	}
	return false
}

var (
	// SizeWord matches a key or a line that may speak of CPU or memory.
	SizeWord  = regexp.MustCompile(`(?i)cpu|mem|resource|request|limit|utiliz`)
	hasUnit   = regexp.MustCompile(`\d(m|[KMGT]i?)\b`)
	textToken = regexp.MustCompile(`[\w.]+`)
)

// candidates returns the places in a file that could be the source of a field.
func candidates(files *inventory.Files, file string, wanted Amounts) []*Binding {
	data, err := files.ReadFile(file)
	if err != nil || !mayHoldSizes(file, data) && !wanted.hasKeyIn(data) {
		return nil
	}
	if !inventory.IsTemplate(file, data) && path.Ext(file) != ".env" {
		if parsed, err := files.Parse(file); err == nil {
			return slices.Concat(scalarCandidates(file, parsed, wanted), quotedCandidates(file, data, parsed, wanted),
				textCandidates(file, data, wanted, true))
		}
	}
	return textCandidates(file, data, wanted, false)
}

func mayHoldSizes(file string, data []byte) bool {
	switch path.Ext(file) {
	case ".md", ".txt", ".tgz", ".lock":
		return false
	}
	if strings.HasSuffix(file, ".schema.json") || strings.Contains("/"+file, "/crds/") {
		return false
	}
	lower := bytes.ToLower(data)
	return bytes.Contains(lower, []byte("cpu")) || bytes.Contains(lower, []byte("mem")) || hasUnit.Match(data)
}

func scalarCandidates(file string, parsed *yamledit.File, wanted Amounts) []*Binding {
	var found []*Binding
	uses := map[int][]*Binding{} // by the physical scalar, its anchor first
	parsed.Walk(func(n *yamledit.Node) bool {
		if n.Kind != yamledit.ScalarKind || !wanted.Match(n.Value) {
			return n.Key != "openAPIV3Schema"
		}
		_, suffix := object.SplitQuantity(n.Value)
		if suffix == "" && !namesASize(n) && !wanted.isEntry(n) {
			return true
		}
		b := &Binding{Probe: Probe{Site: draft.SiteOf(file, n), Suffix: suffix}, Source: Source{file, n.Line}}
		if n.Aliased {
			uses[n.Offset] = append(uses[n.Offset], b)
		} else {
			uses[n.Offset] = slices.Insert(uses[n.Offset], 0, b)
		}
		found = append(found, b)
		return true
	})
	for _, same := range uses {
		if len(same) == 2 {
			same[1].anchor = same[0]
		}
	}
	return found
}

// quotedCandidates finds the entries that have a size in quotes of their own, which make Flux take it for a string.
func quotedCandidates(file string, data []byte, parsed *yamledit.File, wanted Amounts) []*Binding {
	if len(wanted.keys) == 0 {
		return nil
	}
	var found []*Binding
	parsed.Walk(func(n *yamledit.Node) bool {
		text := strings.Trim(n.Value, `"'`)
		if text == n.Value || n.Aliased || !wanted.isEntry(n) || !wanted.Match(text) {
			return true
		}
		if i := bytes.Index(data[n.Offset:], []byte(text)); i >= 0 {
			_, suffix := object.SplitQuantity(text)
			at := draft.TextSite{Name: file, Start: n.Offset + i, End: n.Offset + i + len(text)}
			found = append(found, &Binding{Probe: Probe{Site: at, Suffix: suffix}, Source: Source{file, n.Line}})
		}
		return true
	})
	return found
}

// namesASize reports whether a bare number is likely a size and not a port or a
// replica count: by its key, its parent's, or the name or path beside a "value".
func namesASize(n *yamledit.Node) bool {
	words := n.Key
	if n.Parent != nil {
		words += " " + n.Parent.Key
		if n.Key == "value" {
			words += " " + n.Parent.Text("name") + " " + n.Parent.Text("path")
		}
	}
	return SizeWord.MatchString(words)
}

// textCandidates finds quantities on lines that speak of CPU or memory. In a
// file whose scalars are candidates already, only those after "=" are new.
func textCandidates(file string, data []byte, wanted Amounts, assignedOnly bool) []*Binding {
	var found []*Binding
	offset, lineNumber := 0, 0
	if bytes.IndexByte(data, '\r') >= 0 { // a CR by itself ends a line too, and every offset must stay
		data = []byte(strings.NewReplacer("\r\n", " \n", "\r", "\n").Replace(string(data)))
	}
	for line := range bytes.Lines(data) {
		start := offset
		offset += len(line)
		lineNumber++
		if (assignedOnly && !bytes.Contains(line, []byte("="))) ||
			bytes.HasPrefix(bytes.TrimSpace(line), []byte("#")) || !SizeWord.Match(line) {
			continue
		}
		for _, at := range textToken.FindAllIndex(line, -1) {
			before, token, after := string(line[:at[0]]), string(line[at[0]:at[1]]), strings.TrimSpace(string(line[at[1]:]))
			if !wanted.Match(token) || (assignedOnly && !strings.HasSuffix(before, "=")) {
				continue
			}
			_, suffix := object.SplitQuantity(token)
			whole := strings.HasSuffix(before, ": ") && (after == "" || strings.ContainsAny(after[:1], "#,}"))
			if suffix == "" && !whole && !strings.ContainsAny(before[max(0, len(before)-1):], `="'`) {
				continue // such as the 12 in `nindent 12`
			}
			at := draft.TextSite{Name: file, Start: start + at[0], End: start + at[1], WholeValue: whole}
			found = append(found, &Binding{Probe: Probe{Site: at, Suffix: suffix}, Source: Source{file, lineNumber}, InText: !assignedOnly})
		}
	}
	return found
}
