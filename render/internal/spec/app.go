package spec

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/snug-k8s/snug/render/internal/cluster"
	"github.com/snug-k8s/snug/render/internal/note"
	"github.com/snug-k8s/snug/render/internal/object"
)

// An App is a unit of deployment: what it renders from, and where it goes.
type App struct {
	Name string
	ID   string // the names that lead to it from its root; set when it is rendered
	Path string // what to show for it: its directory, or its remote chart
	// Cluster is the configured cluster that it goes to, or "".
	Cluster string
	// ClusterNames are the names by which a discovered root takes a cluster, in order of precedence.
	ClusterNames []string
	// Destination is the cluster as its declaration names it, configured or not.
	Destination string
	// Environment is the one that a discovered root's values file is named after, or "".
	Environment string
	// Runs is what is known of its cluster; set when it is rendered.
	Runs      cluster.View
	Namespace string // for the objects that name none
	Sources   []Source
	// WithNulls are its sources if the cluster has kept the nulls in its declaration. It is nil if that is known, or changes nothing.
	WithNulls []Source
	// SyncOptions are those of an Application.
	SyncOptions []string

	// Declared is the object, among those its parent renders, that declares it.
	Declared object.Key
	// Generated is the Application that an ApplicationSet makes for it, or nil.
	Generated *unstructured.Unstructured
	// PerCluster is true if a clusters generator makes it, or would if it knew a cluster.
	PerCluster bool
	// Inputs are the other objects that its sources were made from, such as a ConfigMap of values.
	Inputs []object.Key
	// SizeKeys name the entries of its Inputs that a targetPath puts at a size.
	SizeKeys []string
	// Hold says why edits to this repository would not reach it. It still renders.
	Hold note.Note
	// Problem says why it cannot be rendered at all.
	Problem error
	// Entry is set on a root that renders an object which deploys the root's own directory, as flux-system does.
	// Only that object is translated, since its app renders the root's other objects again.
	Entry object.Key
	// Unlisted marks a root that is rendered only to see that edits leave it alone.
	Unlisted bool
	// Elsewhere marks an app of a declaring repository that has nothing in this one. It is rendered only for what it declares.
	Elsewhere bool
	// EntryPoint marks a root of a declaring repository that no other root there deploys.
	EntryPoint bool
}

// HoldFor gives the app a hold, unless it has one.
func (a *App) HoldFor(code, format string, args ...any) {
	a.Hold = cmp.Or(a.Hold, note.Note{Code: code, Text: fmt.Sprintf(format, args...)})
}

// A Cluster is one of the configuration's clusters.
type Cluster struct {
	Name   string
	Server string // its API server's URL, as Argo CD knows it
	Labels map[string]string
	// Annotations are those of its Secret in Argo CD.
	Annotations map[string]string
	// ApplicationSets are globs, from GlobDir, for the directories whose ApplicationSets see it. Without any, all do.
	ApplicationSets []string
	GlobDir         string
}

// An Env is what a translator of Argo CD or Flux objects knows besides the object and the files.
type Env struct {
	// Parent is the app that rendered the object.
	Parent   App
	Clusters []Cluster // sorted by name
	// Survey is what is known of the clusters.
	Survey *cluster.Survey
	// IsSelf reports whether a Git URL is this repository. Path is the directory
	// or file that the declaration wants from it, or "", and helps where the repository's own URL is unknown.
	IsSelf func(url, path string) bool
	// Declaring is IsSelf for the repositories that declare this one's apps. It returns the one that is meant, or nil. It may be nil.
	Declaring func(url, path string) *Remote
	// Home is the declaring repository that the object descends from, or nil.
	Home *Remote
	// Follows reports whether a branch, tag or commit is the one being edited.
	Follows func(revision string) bool
	// Lookup returns an object that any app of the same cluster renders, or nil.
	// After a miss the translator is called again once more apps have rendered.
	Lookup func(object.Key) *unstructured.Unstructured
	// Run calls a function that runs the object's templates, within the limits of a render.
	// If they have exceeded a limit before, it returns that error and calls nothing.
	Run func(templates func()) error
}

// FindDeclaring calls Declaring, if there is one.
func (e Env) FindDeclaring(url, path string) *Remote {
	if e.Declaring == nil {
		return nil
	}
	return e.Declaring(url, path)
}
