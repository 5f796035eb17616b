package render

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/snug-k8s/snug/render/internal/memo"
	"github.com/snug-k8s/snug/render/internal/repofs"
	"github.com/snug-k8s/snug/render/internal/yamledit"
)

// parsedFiles parses each file of the untouched repository at most once.
type parsedFiles struct {
	files  *repofs.FS
	byPath memo.Map[string, *yamledit.File]
	docs   memo.Map[string, map[string][]document]
}

func (p *parsedFiles) get(file string) (*yamledit.File, error) {
	return p.byPath.Get(file, func() (*yamledit.File, error) {
		data, err := p.files.ReadFile(file)
		if err != nil {
			return nil, err
		}
		parsed, err := yamledit.Parse(data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		return parsed, nil
	})
}

// A document is a manifest, or a merge patch, that may describe a rendered object.
type document struct {
	file   string
	parsed *yamledit.File
	node   *yamledit.Node
	name   string
}

// operationKind files the maps that JSON patches set, named by their paths.
const operationKind = "(operation)"

// documents returns those in a file, embedded ones included, by kind.
func (p *parsedFiles) documents(file string) map[string][]document {
	index, _ := p.docs.Get(file, func() (map[string][]document, error) { // a file that does not parse has none
		data, err := p.files.ReadFile(file)
		if err != nil || !bytes.Contains(data, []byte("metadata")) && !bytes.Contains(data, []byte("/spec/")) || isTemplate(file, data) {
			return nil, err
		}
		parsed, err := p.get(file)
		if err != nil {
			return nil, err
		}
		docs := map[string][]document{}
		parsed.Walk(func(n *yamledit.Node) bool {
			if value := n.Get("value"); n.Text("op") != "" && value != nil && value.Kind == yamledit.MapKind {
				docs[operationKind] = append(docs[operationKind], document{file, parsed, value, n.Text("path")})
			}
			if kind := n.Text("kind"); kind != "" {
				if name := cmp.Or(n.Get("metadata").Text("name"), n.Get("metadata").Text("generateName")); name != "" {
					docs[kind] = append(docs[kind], document{file, parsed, n, name})
				}
			}
			return n.Key != "template" && n.Key != "openAPIV3Schema"
		})
		return docs, nil
	})
	return index
}

// firstDocument returns the path of the first document that has content.
func (e *editor) firstDocument(file string) yamledit.Path {
	if parsed, err := e.parsed.get(file); err == nil {
		for _, doc := range parsed.Docs() {
			if doc != nil && doc.Kind == yamledit.MapKind {
				return doc.Path()
			}
		}
	}
	return yamledit.Path{yamledit.Doc(0)}
}
