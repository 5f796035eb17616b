package render

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/snug-k8s/snug/render/internal/repofs"
	"github.com/snug-k8s/snug/render/internal/yamledit"
)

// parsedFiles parses each file of the untouched repository at most once.
type parsedFiles struct {
	files    *repofs.FS
	byPath   sync.Map // of func() (*yamledit.File, error)
	docs     sync.Map // of func() map[string][]document
	readOnly sync.Map // of string
}

func (p *parsedFiles) get(file string) (*yamledit.File, error) {
	parse, _ := p.byPath.LoadOrStore(file, sync.OnceValues(func() (*yamledit.File, error) {
		data, err := p.files.ReadFile(file)
		if err != nil {
			return nil, err
		}
		parsed, err := yamledit.Parse(data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		return parsed, nil
	}))
	return parse.(func() (*yamledit.File, error))()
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
	index, _ := p.docs.LoadOrStore(file, sync.OnceValue(func() map[string][]document {
		data, err := p.files.ReadFile(file)
		if err != nil || !(bytes.Contains(data, []byte("metadata")) || bytes.Contains(data, []byte("/spec/"))) || isTemplate(file, data) {
			return nil
		}
		parsed, err := p.get(file)
		if err != nil {
			return nil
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
		return docs
	}))
	return index.(func() map[string][]document)()
}

var (
	generatedMark = regexp.MustCompile(`(?im)^\W*#.*(do not edit|(code|auto|automatically|manifest was|file (is|was))[- ]?generated)`)
	helmOutput    = regexp.MustCompile(`(?m)^# Source: \S+/templates/`)
	sopsMark      = regexp.MustCompile(`(?m)^\s*"?(sops"?:|sops_mac=)`)
)

// headerSize is how much of a file may hold the comment that marks it as generated.
const headerSize = 512

// whyReadOnly says why a person would not edit the file, or returns "".
func (r *Repo) whyReadOnly(file string) string {
	why, known := r.parsed.readOnly.Load(file)
	if !known {
		data, _ := r.files.ReadFile(file) // a file that cannot be read fails when it is edited
		why, _ = r.parsed.readOnly.LoadOrStore(file, markedReadOnly(file, data))
	}
	return why.(string)
}

func markedReadOnly(file string, data []byte) string {
	header := data[:min(len(data), headerSize)]
	switch {
	case slices.Contains(strings.Split(file, "/"), "vendor"):
		return "is vendored"
	case generatedMark.Match(header):
		return "says that it is generated"
	case helmOutput.Match(header):
		return `is the output of helm template (remove its "# Source:" comments if it is kept by hand)`
	case bytes.Contains(data, []byte("ENC[")) && sopsMark.Match(data):
		return "is encrypted"
	}
	return ""
}
