// Package spec describes, as plain data, how an app is rendered. Argo CD and
// Flux objects and the configuration are translated into it, and the renderers
// read nothing else. Two equal specs over the same files render the same.
package spec

// A Source is one directory or chart to render. At most one of Helm, Kustomize
// and Directory is set; with none, the files at Path decide.
type Source struct {
	Path      string // slash-separated, from the repository's root
	Helm      *Helm
	Kustomize *Kustomize
	Directory *Directory
}

// Helm is a release of a chart.
type Helm struct {
	Release   string
	Namespace string
	// Values are merged over the chart's defaults, lowest first.
	Values []Values
	// SkipSchemaValidation lets values pass that values.schema.json refuses.
	SkipSchemaValidation bool
}

// Values is one layer of a release's values. Exactly one of File, Inline and Set is given.
type Values struct {
	File     string // from the repository's root
	Optional bool   // a missing File is skipped
	Inline   string // YAML text
	Set      *Set
}

// A Set is a value given as on helm's command line.
type Set struct {
	Name, Value string
	Kind        SetKind
}

// A SetKind says how the value of a [Set] is read.
type SetKind int

// The kinds, after helm's flags.
const (
	SetTyped   SetKind = iota // --set
	SetString                 // --set-string
	SetLiteral                // --set-literal
)

// Kustomize is a kustomization, built as `kustomize build` does.
type Kustomize struct{}

// Directory is a folder of plain YAML and JSON manifests.
type Directory struct {
	Recurse bool
}
