// Package manifest reads Kubernetes objects from YAML and JSON, as kubectl does.
package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/snug-k8s/snug/render/internal/memo"
)

// An Error is a fault at one line of a file.
type Error struct {
	File string
	Line int
	Text string // what is wrong, and the remedy
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Text) }

// Parse returns the objects in a file, with lists flattened. The caller owns
// them. Name is only for errors, which are of type [*Error].
func Parse(cache *memo.Cache, name string, data []byte) ([]*unstructured.Unstructured, error) {
	docs, err := documents(name, data)
	if err != nil {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	for _, doc := range docs {
		value, err := decode(cache, doc.text)
		if err != nil {
			return nil, doc.locate(name, err)
		}
		objects, err = appendObjects(objects, value)
		if err != nil {
			return nil, &Error{name, doc.contentLine(), err.Error()}
		}
	}
	return objects, nil
}

// Check returns an [*Error] if data, which need not hold objects, is broken YAML
// or beyond the limits.
func Check(cache *memo.Cache, name string, data []byte) error {
	docs, err := documents(name, data)
	if err != nil {
		return err
	}
	for _, doc := range docs {
		if _, err := decode(cache, doc.text); err != nil {
			return doc.locate(name, err)
		}
	}
	return nil
}

func documents(name string, data []byte) ([]document, error) {
	text := Text(data)
	if err := checkValues(text); err != nil {
		return nil, &Error{name, 1, err.Error()}
	}
	return split(text), nil
}

// decode keeps each document's JSON, since few documents change between two renders. That spares most of
// the work, and takes a tenth of the memory of the decoded form.
func decode(cache *memo.Cache, text []byte) (any, error) {
	if !json.Valid(text) {
		var err error
		if text, err = memo.Get(cache, "document", text, toJSON); err != nil {
			return nil, err
		}
	}
	var value any
	if err := kjson.Unmarshal(text, &value); err != nil {
		return nil, err
	}
	if deeperThan(value, maxDepth) {
		return nil, errNesting
	}
	return value, nil
}

func toJSON(text []byte) ([]byte, error) {
	if err := CheckSize(text); err != nil {
		return nil, err
	}
	return yaml.YAMLToJSON(text)
}

func appendObjects(objects []*unstructured.Unstructured, value any) ([]*unstructured.Unstructured, error) {
	switch value := value.(type) {
	case nil:
		return objects, nil
	case []any:
		for _, item := range value {
			var err error
			objects, err = appendObjects(objects, item)
			if err != nil {
				return nil, err
			}
		}
		return objects, nil
	case map[string]any:
		object := &unstructured.Unstructured{Object: value}
		items, hasItems := value["items"]
		switch kind := object.GetKind(); {
		case len(value) == 0:
			return objects, nil
		case kind == "List" || hasItems && strings.HasSuffix(kind, "List"):
			return appendObjects(objects, items)
		case kind == "" || object.GetAPIVersion() == "":
			return nil, errors.New("this document lacks apiVersion or kind; add them, or move it to a file of its own")
		}
		return append(objects, object), nil
	}
	return nil, errors.New("this document is not a Kubernetes object; remove it, or make it a comment")
}

var (
	yamlPosition  = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	unknownAnchor = regexp.MustCompile(`unknown anchor '([\w-]+)'`)
)

// locate turns an error of the parser, which saw only d, into one about the file.
func (d document) locate(name string, err error) error {
	if errors.Is(err, errAliases) || errors.Is(err, errNesting) {
		return &Error{name, d.contentLine(), err.Error()}
	}
	line, text := d.contentLine(), err.Error()
	if match := unknownAnchor.FindStringSubmatch(text); match != nil { // the name may be a password
		alias := regexp.MustCompile(`\*` + match[1] + `[^\w-]`)
		line = d.line + strings.Count(alias.Split(string(d.text), 2)[0], "\n")
		return &Error{
			name, line, "invalid YAML: a value starts with * and names no anchor; put it in quotes, or define the anchor before it",
		}
	}
	if match := yamlPosition.FindStringSubmatch(text); match != nil {
		text = text[len(match[0]):]
		if n, err := strconv.Atoi(match[1]); err == nil {
			line = d.line + min(n, bytes.Count(d.text, []byte("\n"))) - 1
		}
	}
	return &Error{name, line, "invalid YAML: " + text + "; check the indentation, quotes and brackets near this line"}
}
