package inventory

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitattributes"
	"golang.org/x/sync/semaphore"

	"github.com/snug-k8s/snug/internal/parallel"
	"github.com/snug-k8s/snug/internal/secret"
	"github.com/snug-k8s/snug/internal/terminal"
	"github.com/snug-k8s/snug/render/internal/discover"
	"github.com/snug-k8s/snug/render/internal/manifest"
	"github.com/snug-k8s/snug/render/internal/memo"
	"github.com/snug-k8s/snug/render/internal/repofs"
	"github.com/snug-k8s/snug/render/internal/tree"
	"github.com/snug-k8s/snug/render/internal/yamledit"
)

// Files is the untouched repository, and what has been learnt about each of its files.
type Files struct {
	*repofs.FS
	parsed   memo.Recent[string, *yamledit.File]
	docs     memo.Map[string, map[string][]DocumentRef]
	readOnly memo.Map[string, string]   // why it is, or ""
	secrets  memo.Map[string, []string] // the secret values in it

	callsFail  memo.Map[string, bool]
	attributes memo.Map[string, []gitattributes.MatchAttribute] // by directory
	jsonnet    discover.Jsonnet
	configured repofs.Globs // the configuration's readOnly
}

const (
	// treesBudget holds the files of some tens of apps. Apps are worked on in turn, so a tree is needed often and then not for long.
	treesBudget = 4 << 20
	// treeWeight is what a syntax tree takes for each value, as measured on manifests.
	treeWeight = 1000
)

// Parse returns the syntax tree of a YAML or JSON file. A tree takes some fifty times its text, so a caller should not keep it.
func (f *Files) Parse(file string) (*yamledit.File, error) {
	return f.parsed.Get(file, treesBudget, func() (*yamledit.File, int, error) {
		data, err := f.ReadFile(file)
		if err != nil {
			return nil, 0, err
		}
		parsed, err := yamledit.Parse(data)
		if err != nil {
			return nil, 0, fmt.Errorf("%s: %w", file, err)
		}
		return parsed, 2*len(data) + treeWeight*manifest.CountValues(data), nil
	})
}

const (
	// textAtOnce bounds the files that are parsed at the same time, so that more cores do not take more memory.
	textAtOnce = 256 << 10
	// leastText is what a smaller file counts as, since aliases can make much of it.
	leastText = textAtOnce / 4
)

// MapFiles returns what a function that parses makes of each file, in order. It works on small files at the same time, and on a large one alone.
func MapFiles[T any](ctx context.Context, f *Files, files []string, parse func(file string) T) ([]T, error) {
	room := semaphore.NewWeighted(textAtOnce)
	return parallel.Map(ctx, files, func(file string) T {
		weight := int64(leastText)
		if info, err := f.Stat(file); err == nil {
			weight = min(max(info.Size(), leastText), textAtOnce)
		}
		_ = room.Acquire(context.WithoutCancel(ctx), weight) // It fails only with the context.
		defer room.Release(weight)
		return parse(file)
	})
}

// A Document is a manifest, or a merge patch, that may describe a rendered object.
type Document struct {
	File   string
	Parsed *yamledit.File
	Node   *yamledit.Node
	Name   string
}

// A DocumentRef says where a [Document] is, without keeping its syntax tree.
type DocumentRef struct {
	File, Name string
	Path       yamledit.Path
}

// Open returns the document that [Files.Documents] has found.
func (f *Files) Open(ref DocumentRef) Document {
	parsed, _ := f.Parse(ref.File) // it has parsed before
	return Document{ref.File, parsed, parsed.Get(ref.Path), ref.Name}
}

// OperationKind stands in place of a kind for the maps that JSON patches set. Such a document's Name is the patch's path.
const OperationKind = "(operation)"

// Documents returns those in a file, embedded ones included, by kind.
func (f *Files) Documents(file string) map[string][]DocumentRef {
	index, _ := f.docs.Get(file, func() (map[string][]DocumentRef, error) { // a file that does not parse has none
		data, err := f.ReadFile(file)
		if err != nil || !bytes.Contains(data, []byte("metadata")) && !bytes.Contains(data, []byte("/spec/")) || IsTemplate(file, data) {
			return nil, err
		}
		parsed, err := f.Parse(file)
		if err != nil {
			return nil, err
		}
		docs := map[string][]DocumentRef{}
		parsed.Walk(func(n *yamledit.Node) bool {
			if value := n.Get("value"); n.Text("op") != "" && value != nil && value.Kind == yamledit.MapKind {
				docs[OperationKind] = append(docs[OperationKind], DocumentRef{file, n.Text("path"), value.Path()})
			}
			if kind := n.Text("kind"); kind != "" {
				if name := cmp.Or(n.Get("metadata").Text("name"), n.Get("metadata").Text("generateName")); name != "" {
					docs[kind] = append(docs[kind], DocumentRef{file, name, n.Path()})
				}
			}
			return n.Key != "template" && n.Key != "openAPIV3Schema"
		})
		return docs, nil
	})
	return index
}

// FirstDocument returns the path of the first document that has content.
func (f *Files) FirstDocument(file string) yamledit.Path {
	if parsed, err := f.Parse(file); err == nil {
		for _, doc := range parsed.Docs() {
			if doc != nil && doc.Kind == yamledit.MapKind {
				return doc.Path()
			}
		}
	}
	return yamledit.Path{yamledit.Doc(0)}
}

// IsTemplate reports whether a file is a template of a chart.
func IsTemplate(file string, data []byte) bool {
	return strings.Contains("/"+file, "/templates/") && bytes.Contains(data, []byte("{{"))
}

var failCall = regexp.MustCompile(`\{\{[^}]*\bfail\b`)

// CallsFail reports whether a file is a template that can refuse its values.
func (f *Files) CallsFail(file string) bool {
	calls, _ := f.callsFail.Get(file, func() (bool, error) {
		data, err := f.ReadFile(file)
		return IsTemplate(file, data) && failCall.Match(data), err
	})
	return calls
}

var (
	generatedMark = regexp.MustCompile(`(?im)^\W*#.*(do not edit|(code|auto|automatically|manifest was|file (is|was))[- ]?generated)`)
	helmOutput    = regexp.MustCompile(`(?m)^# Source: \S+/templates/`)
	fleetOutput   = regexp.MustCompile(`(?m)^ +objectset\.rio\.cattle\.io/hash: [0-9a-f]{40}\b`)
	sopsMark      = regexp.MustCompile(`(?m)^\s*"?(sops"?:|sops_mac=)`)
)

// headerSize is how much of a file may hold the comment that marks it as generated.
const headerSize = 512

// WhyReadOnly says why a person would not edit the file, or returns "".
func (f *Files) WhyReadOnly(file string) string {
	why, _ := f.readOnly.Get(file, func() (string, error) { // a file that cannot be read fails when it is edited
		if f.configured.Match(file) {
			return "is under readOnly in .snug.yaml", nil
		}
		if generated, _ := f.generatedAttribute(file); generated {
			return "is linguist-generated in .gitattributes", nil
		}
		if from := f.jsonnetSource(file); from != "" {
			return fmt.Sprintf("jsonnet generates (see %s)", from), nil
		}
		data, err := f.ReadFile(file)
		return markedReadOnly(file, data), err
	})
	return why
}

// jsonnetSource returns the script or the jsonnet that generates a file, unless .gitattributes knows better, or "".
func (f *Files) jsonnetSource(file string) string {
	if generated, specified := f.generatedAttribute(file); specified && !generated || repofs.IsMounted(file) {
		return ""
	}
	return f.jsonnet.Source(f.FS, file)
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
	case bytes.Contains(data, []byte("objectset.rio")) && fleetOutput.Match(data):
		return "is the output of Fleet (remove its objectset.rio.cattle.io/hash labels if it is kept by hand)"
	case bytes.Contains(data, []byte("ENC[")) && sopsMark.Match(data):
		return "is encrypted"
	}
	return ""
}

// quotedByYAML matches where a YAML parser quotes a value that it took for an alias, or could not fit to its tag or key.
var quotedByYAML = regexp.MustCompile("(anchor )'[^']*'|(cannot decode \\S+ )`[^`]*`|(unsupported map key .*?value: )[^;]*")

// SafeError returns an app's error without control characters, and without the secrets in the
// files that the app is made from. Templates and parsers quote values, and the error gets published.
func (f *Files) SafeError(ctx context.Context, n *tree.Node) error {
	if n.Err == nil {
		return nil
	}
	var names []string
	for _, from := range append(n.Dependencies(), n) {
		names = slices.Concat(names, from.Reads, from.Via)
	}
	text := secret.FromContext(ctx).Hide(n.Err.Error())
	text = quotedByYAML.ReplaceAllString(text, "${1}${2}${3}"+secret.Mask)
	quoted := f.secretsElsewhere(n)
	for _, name := range names {
		inFile, _ := f.secrets.Get(name, func() ([]string, error) {
			data, _ := f.ReadFile(name) // what cannot be read was not quoted
			return secret.InFile(data, name), nil
		})
		quoted = append(quoted, inFile...)
	}
	isShown := func(word string) bool {
		_, err := f.Stat(word)
		return err == nil || word == n.Short || word == n.Path
	}
	text = terminal.Text(secret.New(quoted...).HideOutside(text, isShown))
	if text == n.Err.Error() {
		return n.Err
	}
	return errors.New(text)
}
