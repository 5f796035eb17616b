package inventory

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/snug-k8s/snug/render/internal/kustomize"
	"github.com/snug-k8s/snug/render/internal/manifest"
	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/repofs"
	"github.com/snug-k8s/snug/render/internal/source"
	"github.com/snug-k8s/snug/render/internal/spec"
	"github.com/snug-k8s/snug/render/internal/tree"
)

// possibleReads is what an app that does not render may use. It stopped before it had
// read its files, so no probe can show that an edit leaves it alone.
type possibleReads struct {
	app      string
	prefixes []string // of the paths that it names, up to their first variable
	// bases is true if it may be, or declare, a kustomization of which snug cannot tell what it includes.
	bases bool
}

func possibleReadsOf(files *repofs.FS, nodes []*tree.Node) []possibleReads {
	var all []possibleReads
	for _, n := range nodes {
		if n.Err == nil {
			continue
		}
		reads := possibleReads{app: n.Name}
		for _, src := range n.Sources {
			reads.addSource(files, src)
		}
		for _, named := range declaredPaths(n) {
			reads.addNamed(files, named)
		}
		all = append(all, reads)
	}
	return all
}

// chartParts are what every release of a chart reads. The other files in its directory are the values of single releases.
var chartParts = []string{"Chart.yaml", "values.yaml", "templates", "charts", "crds"}

func (r *possibleReads) addSource(files *repofs.FS, src spec.Source) {
	overrides := source.OverridesOf(src)
	for _, file := range overrides.ValuesFiles {
		r.addNamed(files, file)
	}
	switch {
	case src.Remote != nil:
	case strings.ContainsAny(src.Path, variableStart):
		r.addNamed(files, src.Path)
	case overrides.Values:
		for _, part := range chartParts {
			r.add(files.RealPath(path.Join(src.Path, part)))
		}
	default:
		r.addIncluded(files, src.Path)
		for _, component := range src.Kustomize().Components {
			r.addIncluded(files, path.Join(src.Path, component))
		}
	}
}

// variableStart has the characters at which a path stops being literal.
const variableStart = "${*"

// addNamed adds a path of which it is not known how it is rendered.
func (r *possibleReads) addNamed(files *repofs.FS, named string) {
	if i := strings.IndexAny(named, variableStart); i >= 0 {
		r.bases = true
		if prefix := strings.TrimLeft(named[:i], "./"); prefix != "" {
			r.prefixes = append(r.prefixes, prefix)
		}
		return
	}
	named = files.RealPath(path.Join(".", named))
	if _, ok := kustomize.File(files, named); ok {
		r.bases = true
	}
	r.add(named)
}

// add adds a real path and all below it, and reports whether it is new. The root is "./", which starts no file.
func (r *possibleReads) add(name string) bool {
	if slices.Contains(r.prefixes, name+"/") {
		return false
	}
	r.prefixes = append(r.prefixes, name+"/")
	return true
}

// declaresApps matches the objects that can deploy any directory.
var declaresApps = regexp.MustCompile(`kind["']?: *["']?Application|kustomize\.toolkit\.fluxcd\.io/v`)

// addIncluded adds a path and, if it is a kustomization, whatever exists at any of the texts in that, at any depth.
func (r *possibleReads) addIncluded(files *repofs.FS, name string) {
	name, err := files.Resolve(name)
	if err != nil || !r.add(name) {
		return
	}
	file, ok := kustomize.File(files, name)
	if !ok {
		data, _ := files.ReadFile(name) // a directory declares nothing
		r.bases = r.bases || declaresApps.Match(data)
		return
	}
	var fields map[string]any
	data, err := files.ReadFile(file)
	if err != nil || manifest.CheckSize(data) != nil || yaml.Unmarshal(manifest.Text(data), &fields) != nil {
		r.bases = true
		return
	}
	object.Walk(nil, fields, func(_ object.Path, value any) bool {
		if text, ok := value.(string); ok {
			r.addIncluded(files, path.Join(name, text[strings.IndexByte(text, '=')+1:])) // a generator's file may be key=path
		}
		return true
	})
}

// declaredPaths returns the paths that a declaration names, if it could not be translated.
func declaredPaths(n *tree.Node) []string {
	if n.Problem == nil || n.Parent == nil {
		return nil
	}
	var paths []string
	object.Walk(nil, n.Declaration().Object["spec"], func(at object.Path, value any) bool {
		text, place := object.Text(value), "."+at.String()
		switch {
		case text == "":
		case strings.Contains(place, ".valueFiles["):
			if _, inRef, ok := strings.Cut(text, "/"); ok && (text[0] == '$' || text[0] == '/') {
				paths = append(paths, inRef)
			}
		case place == ".path", place == ".chart.spec.chart", strings.Contains(place, ".source") && strings.HasSuffix(place, ".path"):
			paths = append(paths, text)
		}
		return true
	})
	return paths
}

// MayAlsoRead returns an app that does not render and that might use one of this app's files.
func (s *Scope) MayAlsoRead(app *tree.Node, file string) string {
	own := slices.ContainsFunc(app.Sources, func(src spec.Source) bool {
		return src.Remote == nil && repofs.Within(src.Path, file) || source.OverridesOf(src).OwnValues == file
	})
	// A root's own files are what such an app deploys, and what the user asked to have sized.
	if !app.Read(file) || (own && app.Parent == nil) {
		return ""
	}
	isBase := !own && slices.ContainsFunc(app.Sources, func(src spec.Source) bool { return source.OverridesOf(src).Bases })
	asDir := file + "/"
	startsFile := func(prefix string) bool { return strings.HasPrefix(asDir, prefix) }
	for _, reads := range s.Unrendered {
		if (reads.bases && isBase) || slices.ContainsFunc(reads.prefixes, startsFile) {
			return reads.app
		}
	}
	return ""
}
