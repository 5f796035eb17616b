package inventory

import (
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/snug-k8s/snug/render/internal/discover"
	"github.com/snug-k8s/snug/render/internal/note"
	"github.com/snug-k8s/snug/render/internal/source"
	"github.com/snug-k8s/snug/render/internal/spec"
	"github.com/snug-k8s/snug/render/internal/tree"
	"github.com/snug-k8s/snug/render/internal/workload"
)

// maxAppLines bounds the lines that every container of a held app repeats.
const maxAppLines = 20

// holdGoverned holds the roots of which a helmfile, a fleet.yaml or jsonnet decides what is deployed.
func (inv *Inventory) holdGoverned() {
	inv.releases = discover.Releases(inv.Files.FS)
	for i := range inv.Roots {
		root := &inv.Roots[i]
		for _, why := range []string{inv.whyReleased(*root), inv.whyUnreleased(*root), inv.whyGenerated(*root)} {
			if why != "" {
				root.HoldFor(note.OtherTool, "%s", why)
			}
		}
	}
}

// whyReleased says how a root differs from what a helmfile or a fleet.yaml deploys from its directory, or returns "".
func (inv *Inventory) whyReleased(root spec.App) string {
	dir, own := inv.Files.RealPath(root.Path), inv.ownValues(root.Sources[0])
	releases := slices.DeleteFunc(slices.Clone(inv.releases), func(r discover.Release) bool { return r.Dir != dir })
	same := slices.DeleteFunc(slices.Clone(releases), func(r discover.Release) bool { return inv.ownValues(r.App().Sources[0]) != own })
	for _, r := range same {
		if r.SizedIn == "" {
			continue
		}
		if !source.TakesValues(root.Sources[0]) {
			return fmt.Sprintf("%s lays %s over %s, and snug does not apply that: change the sizes by hand, or make the overlays "+
				"kustomizations and list those under apps in .snug.yaml", r.File, r.SizedIn, dir)
		}
		return fmt.Sprintf("%s may set the sizes of %s, and snug does not apply it. "+
			"Move them to a plain values file of the release. Then put %s", r.SizedIn, dir, appLines(releases))
	}
	differs := func(r discover.Release) bool { return len(r.Values) > 0 || r.Incomplete || r.SizedIn != "" }
	// Who lists an app says which values it gets. Only a chart that nothing deploys on its defaults is still a mistake.
	first := slices.IndexFunc(releases, differs)
	onDefaults := slices.ContainsFunc(same, func(r discover.Release) bool { return !r.UnknownValues })
	if first < 0 || inv.listed && (own != "" || onDefaults) {
		return ""
	}
	advice := "Put "
	if i := slices.IndexFunc(releases, func(r discover.Release) bool { return r.SizedIn != "" }); i >= 0 {
		advice = fmt.Sprintf("Move the sizes in %s to a plain values file of the release. Then put ", releases[i].SizedIn)
	}
	return fmt.Sprintf("%s decides how %s is deployed, and snug does not run it, so an edit here may reach nothing. %s%s",
		releases[first].File, dir, advice, appLines(releases))
}

// whyUnreleased says that a guessed chart lies among charts that are deployed by helmfile or Fleet, and is not. Or it returns "".
func (inv *Inventory) whyUnreleased(root spec.App) string {
	if inv.listed || len(inv.releases) == 0 || !source.TakesValues(root.Sources[0]) {
		return ""
	}
	released, charts := map[string]bool{}, map[string]bool{}
	for _, r := range inv.releases {
		if r.Name != "" && path.Dir(r.Dir) == path.Dir(root.Path) {
			released[r.Dir], charts[r.Dir] = true, true
		}
	}
	for _, other := range inv.Roots {
		if source.TakesValues(other.Sources[0]) && path.Dir(other.Path) == path.Dir(root.Path) {
			charts[other.Path] = true
		}
	}
	if released[root.Path] || 2*len(released) <= len(charts) {
		return ""
	}
	return fmt.Sprintf("helmfile or Fleet deploys most charts beside %s, but not this one, so an edit here may reach nothing. "+
		"If it runs, list it in .snug.yaml with its values and your other apps:\napps:\n  - {path: %s}", root.Path, scalar(root.Path))
}

// appLines words the entries of apps that stand for some releases of one chart.
func appLines(releases []discover.Release) string {
	text := "these lines in .snug.yaml at the repository's root, with your other apps. " +
		"Keep the releases that are installed, and add any values file that is missing:\napps:"
	taken := map[string]bool{}
	for _, r := range releases[:min(len(releases), maxAppLines)] {
		// A release is often named like its role, so the name also says what it is, and stays apart from those of other charts.
		name := r.App().Name
		if owner := path.Base(path.Dir(r.File)); owner != "." && owner != "helmfile.d" && !strings.Contains(name, owner) {
			name = owner + "-" + name
		}
		fields := []string{"name: " + scalar(tree.Unique(name, taken)), "path: " + scalar(r.Dir), "release: " + scalar(r.Name)}
		if r.Namespace != "" {
			fields = append(fields, "namespace: "+scalar(r.Namespace))
		}
		var values []string
		for _, file := range r.Values {
			relative, _ := filepath.Rel(r.Dir, file) // both start at the root
			values = append(values, scalar(filepath.ToSlash(relative)))
		}
		if len(values) > 0 {
			fields = append(fields, "values: ["+strings.Join(values, ", ")+"]")
		}
		text += "\n  - {" + strings.Join(fields, ", ") + "}"
	}
	if more := len(releases) - maxAppLines; more > 0 {
		text += fmt.Sprintf("\n  # and %d more like these", more)
	}
	return text
}

var plainScalar = regexp.MustCompile(`^[\w./][\w./-]*$`)

func scalar(text string) string {
	if plainScalar.MatchString(text) {
		return text
	}
	return strconv.QuoteToASCII(text)
}

// whyGenerated says that jsonnet generates all that a root could be edited in, or returns "".
func (inv *Inventory) whyGenerated(root spec.App) string {
	n := inv.Baseline.Node(root.Name)
	if len(n.Reads) == 0 || source.TakesValues(root.Sources[0]) {
		return ""
	}
	files := []string{source.OwnLayer(inv.Files.FS, root.Sources[0])}
	if !source.OverridesOf(root.Sources[0]).Bases {
		if !slices.ContainsFunc(n.Reads, func(file string) bool { return inv.Files.jsonnetSource(file) != "" }) {
			return "" // and nothing need be parsed
		}
		workloads := inv.FindWorkloads(n)
		files = slices.DeleteFunc(slices.Clone(n.Reads), func(file string) bool {
			documents := inv.Files.Documents(file)
			return !slices.ContainsFunc(workloads, func(w workload.Workload) bool { return len(documents[w.DefinedIn.GetKind()]) > 0 })
		})
	}
	if len(files) == 0 || slices.ContainsFunc(files, func(file string) bool { return inv.Files.jsonnetSource(file) == "" }) {
		return ""
	}
	return fmt.Sprintf("jsonnet generates %s (see %s), so the next build would undo an edit. Change the jsonnet. "+
		"Or deploy a kustomization of your own, kept elsewhere, that includes the output, "+
		"and list it in .snug.yaml for snug to patch:\napps:\n  - {path: overlay}",
		files[0], inv.Files.jsonnetSource(files[0]))
}
