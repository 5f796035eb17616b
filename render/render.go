// Package render turns the files of a GitOps repository into apps and
// workloads, finds the line that sizes each container, and edits it.
//
// It relies on no key names and no markers. To find a value it replaces
// candidates with unique probes in memory, renders, and sees where each probe
// arrives. An edit changes only the bytes of the values and inserts lines, and
// is proved: every app that reads a touched file is rendered again and must
// differ only as intended.
//
// The package knows no metrics and no forge, and runs no other program but a
// credential helper that the user's registry configuration names.
//
// Helm and Kustomize write warnings to the standard logger, and Helm's may quote
// values. Kustomize also warns of deprecated fields on os.Stderr. The package
// changes neither, so a program that publishes its log should call [log.SetOutput].
package render

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/snug-k8s/snug/internal/pathglob"
	"github.com/snug-k8s/snug/render/internal/inventory"
	"github.com/snug-k8s/snug/render/internal/place"
	"github.com/snug-k8s/snug/render/internal/remote"
	"github.com/snug-k8s/snug/render/internal/repofs"
	"github.com/snug-k8s/snug/render/internal/spec"
	"github.com/snug-k8s/snug/render/internal/trace"
	"github.com/snug-k8s/snug/render/internal/tree"
	"github.com/snug-k8s/snug/render/internal/workload"
)

// Options say which apps to load. The zero value discovers them.
type Options struct {
	Apps []AppSpec
	// Exclude has doublestar globs for the paths and the names of apps that run nowhere. They are not rendered, and stop no edit.
	Exclude []string
	// ReadOnly has globs for the files that are never edited. A glob that matches a directory covers all below it.
	ReadOnly []string
	// GlobDir is the directory at which the paths of Exclude and ReadOnly start. By default it is the root.
	GlobDir string

	// Offline takes remote charts and bases from the cache only.
	Offline bool
	// CacheDir holds remote charts and bases. By default it is SNUG_CACHE_DIR,
	// or else snug/sources in the user's cache directory.
	CacheDir string
	// AllowRemote reports whether charts and bases may come from a host, given in lower
	// case and with its port if the URL has one. It also binds the chart URLs in an
	// index, redirects and token servers, and may be called concurrently. Nil allows all.
	AllowRemote func(host string) bool
	// Trusted is another version of the repository, for loading one that is not trusted. Unless it is nil,
	// logins go only to the Git, chart and OCI repositories that it uses. Any other is fetched with none,
	// and not from what a login put in the cache; if that fails, the app's error has the text of [ErrLoginWithheld].
	Trusted *Repo `json:"-"`

	// URLs are the Git URLs of this repository, to tell its apps from those kept
	// elsewhere. Without any, that is inferred from the paths that apps name.
	URLs []string
	// DeclaredIn are the Git URLs or local paths of other repositories, whose Applications or Flux objects deploy this one.
	// They are never edited. An entry may end in //DIRECTORY, and a URL then in ?ref=REVISION. One that cannot be read fails [Load].
	DeclaredIn []string
	// Root is this repository's directory on disk, where the relative paths of DeclaredIn start. Without it they are refused.
	Root string
	// Branch is the branch that edits are merged into, if that is not main or master.
	Branch string
	// Clusters are those with metrics of their own. They also feed ApplicationSets' cluster generators.
	Clusters []Cluster
	// Platform is what every cluster runs, unless its own says otherwise.
	Platform Platform

	// EditTemplates lets an edit add a key to a chart's template that gives a container no resources.
	EditTemplates bool

	// Runaway is called, from another goroutine, when one render has taken over
	// 1 GiB. A template cannot be interrupted, so all it can do is end the process.
	//
	// Deprecated: Render in a child process with a memory limit, as the snug command
	// does. Runaway is still called, but it cannot tell one render's memory from another's.
	Runaway func(error)
	// Progress, unless nil, is told in a few words of each render and download that starts, and
	// returns what to call when that ends. It may be called concurrently.
	Progress func(task string) (done func()) `json:"-"`
	// Kinds map the resources of operators.
	Kinds []Kind
}

// A Cluster is a place that apps deploy to.
type Cluster struct {
	Name   string
	Server string // its API server's URL, for Applications that name it so
	Labels map[string]string
	// Annotations are those of its Secret in Argo CD.
	Annotations map[string]string
	// ApplicationSets are globs like [Options.Exclude], for the directories whose ApplicationSets see it. Without any, all do.
	ApplicationSets []string
	// Platform is what it runs. Its APIVersions add to those of [Options.Platform].
	Platform Platform
}

// An AppSpec lists an app by hand. Only Path is needed.
type AppSpec struct {
	Name      string
	Path      string   // a chart, a kustomization or a folder of manifests, from the repository's root
	Values    []string // a chart's values files, relative to Path, lowest first
	Release   string   // a chart's release name; by default Name, else the chart's
	Namespace string
	Cluster   string
	// Chart, if set, is published elsewhere. Path then holds only its Values, by default values.yaml.
	Chart Chart
}

// A Chart is one in a chart repository or an oci:// registry.
type Chart struct {
	Repository, Name string
	Version          string // or a range; "" for the newest
}

// A Kind maps one place in an operator's resource to the containers that it
// sizes. Prometheus Operator's and CloudNativePG's kinds are built in, and
// entries for one of them replace the built-in ones.
type Kind struct {
	Group, Kind string // an empty Group matches any
	// Resources is the path of one resources block, such as spec.pools[0].resources,
	// and Container is the name that its container has in the pods.
	Resources, Container string
	// PodSpec, in their place, is the path of a whole pod spec.
	PodSpec string
	// PodsKind and PodsName name the pods' owner, by default the resource
	// itself. In PodsName, {name} stands for the resource's name.
	PodsKind, PodsName string
}

// A Repo is a rendered repository. It is safe for concurrent use.
type Repo struct {
	inventory     *inventory.Inventory
	bindings      trace.Bindings
	findings      place.Findings
	remotes       *remote.Fetcher
	apps          []App
	editTemplates bool
}

// Load renders the repository at the root of fsys and traces each container's
// values to their lines. An app that does not render has its error in [App.Err].
// If the repository has symlinks, fsys must implement [fs.ReadLinkFS].
func Load(ctx context.Context, fsys fs.FS, opts Options) (*Repo, error) {
	excluded, err := newGlobs(opts.GlobDir, opts.Exclude)
	if err != nil {
		return nil, fmt.Errorf("exclude: %w", err)
	}
	readOnly, err := newGlobs(opts.GlobDir, opts.ReadOnly)
	if err != nil {
		return nil, fmt.Errorf("readOnly: %w", err)
	}
	settings, err := platformSettings(opts)
	if err != nil {
		return nil, err
	}
	remotes := newFetcher(opts)
	declaring, fetch, err := openDeclaring(ctx, opts, remotes)
	if err != nil {
		return nil, err
	}
	files := repofs.New(fsys).WithRemotes(fetch).WithExcluded(excluded)
	listed, err := listedRoots(files, opts.Apps)
	if err != nil {
		return nil, &AppSpecError{err}
	}
	which := inventory.Options{Listed: listed, URLs: opts.URLs, Branch: opts.Branch, Runaway: opts.Runaway, Progress: opts.Progress}
	which.Declaring, which.ReadOnly, which.Settings = declaring, readOnly, settings
	for _, c := range opts.Clusters {
		sets, err := newGlobs(opts.GlobDir, c.ApplicationSets)
		if err != nil {
			return nil, fmt.Errorf("clusters.%s.applicationSets: %w", c.Name, err)
		}
		which.Clusters = append(which.Clusters, spec.Cluster{
			Name: c.Name, Server: c.Server, Labels: c.Labels, Annotations: c.Annotations, ApplicationSets: sets.Patterns, GlobDir: sets.Dir,
		})
	}
	for _, k := range opts.Kinds {
		which.Kinds = append(which.Kinds, workload.Kind(k))
	}
	r := &Repo{remotes: remotes, editTemplates: opts.EditTemplates}
	r.inventory, err = inventory.Load(ctx, files, which)
	if err != nil {
		return nil, err
	}
	for _, n := range r.inventory.Nodes {
		r.apps = append(r.apps, r.describe(ctx, n))
	}
	slices.SortFunc(r.apps, func(a, b App) int { return strings.Compare(a.Name, b.Name) })
	r.bindings, err = trace.Fields(ctx, &r.inventory.Scope)
	if err != nil {
		return nil, err
	}
	r.inventory.Trim()
	r.addSources()
	return r, nil
}

func newGlobs(dir string, patterns []string) (repofs.Globs, error) {
	globs := repofs.Globs{Dir: dir}
	for _, pattern := range patterns {
		clean, err := pathglob.Clean(pattern)
		if err != nil {
			return globs, err
		}
		globs.Patterns = append(globs.Patterns, clean)
	}
	return globs, nil
}

// Apps returns the apps, sorted by name. Callers must not change them.
func (r *Repo) Apps() []App { return r.apps }

// RemoteHosts returns the sorted hosts that the apps' remote charts and bases name or
// lead to, as [Options.AllowRemote] is given them. Those that it refused are included.
func (r *Repo) RemoteHosts() []string { return r.remotes.Hosts() }

// Readers returns the names of the apps that are made from a file, given from the
// repository's root: those that read it, and those that they declare or supply.
func (r *Repo) Readers(file string) []string {
	var names []string
	for _, n := range r.inventory.Nodes {
		if n.Read(file) || slices.ContainsFunc(n.Dependencies(), func(dependency *tree.Node) bool { return dependency.Read(file) }) {
			names = append(names, n.Name)
		}
	}
	return names
}

// IsReadOnly reports whether a file is one that [Repo.Edit] leaves alone, being generated, encrypted or in [Options.ReadOnly].
func (r *Repo) IsReadOnly(file string) bool { return r.inventory.Files.WhyReadOnly(file) != "" }

// ErrLoginWithheld says that a remote could not be fetched without the login that [Options.Trusted] rules out.
// Helm and Kustomize keep only the text of an error, so look for that.
var ErrLoginWithheld = remote.ErrLoginWithheld

func newFetcher(opts Options) *remote.Fetcher {
	options := remote.Options{Offline: opts.Offline, CacheDir: opts.CacheDir, Allow: opts.AllowRemote, Progress: opts.Progress}
	if opts.Trusted != nil {
		options.Trusted = opts.Trusted.remotes
	}
	return remote.New(options)
}
