package helm

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
)

// ErrRemote marks a release that needs a chart from outside the repository.
var ErrRemote = errors.New("snug does not fetch remote charts yet")

// fetch is the one place that is asked for a chart from outside the repository.
func (t *tree) fetch(*chart.Dependency) (*chart.Chart, error) {
	return nil, ErrRemote
}

// loadSubcharts adds the charts that lie in charts/.
func (t *tree) loadSubcharts(c *chart.Chart, names []string) error {
	dir := t.origin(c).dir
	for _, name := range names {
		rest, inCharts := strings.CutPrefix(name, "charts/")
		entry, file, _ := strings.Cut(rest, "/")
		isChart := file == "Chart.yaml" || file == "" && path.Ext(entry) == ".tgz"
		if !inCharts || !isChart || entry[0] == '_' || entry[0] == '.' {
			continue
		}
		sub, err := t.load(path.Join(dir, "charts", entry))
		if err != nil {
			return err
		}
		if t.isCopy(c, sub) {
			eachChart(sub, nil, func(c *chart.Chart, _ []string) { t.origin(c).vendored = true })
		}
		c.AddDependency(sub)
	}
	return nil
}

// isCopy reports whether `helm dependency update` would overwrite sub.
func (t *tree) isCopy(parent, sub *chart.Chart) bool {
	dir, subDir := t.origin(parent).dir, t.origin(sub).dir
	return slices.ContainsFunc(parent.Metadata.Dependencies, func(dep *chart.Dependency) bool {
		if dep.Name != sub.Name() || dep.Repository == "" {
			return false
		}
		local, ok := localPath(dir, dep)
		if !ok {
			return true
		}
		home, err := t.fsys.Resolve(local)
		return err != nil || home != subDir
	})
}

func localPath(dir string, dep *chart.Dependency) (string, bool) {
	local, ok := strings.CutPrefix(dep.Repository, "file://")
	if path.IsAbs(local) {
		return local, ok
	}
	return path.Join(dir, local), ok
}

// loadDependencies adds the declared charts that charts/ lacks, as `helm dependency build` would.
func (t *tree) loadDependencies(c *chart.Chart) error {
	from := t.origin(c)
	committed := slices.Clone(c.Dependencies())
	for _, dep := range c.Metadata.Dependencies {
		named := func(sub *chart.Chart) bool { return sub.Name() == dep.Name }
		fits := func(sub *chart.Chart) bool {
			return named(sub) && (dep.Version == "" || chartutil.IsCompatibleRange(dep.Version, sub.Metadata.Version))
		}
		if slices.ContainsFunc(committed, named) || slices.ContainsFunc(c.Dependencies(), fits) {
			continue
		}
		var sub *chart.Chart
		var err error
		if local, ok := localPath(from.dir, dep); ok {
			sub, err = t.load(local)
		} else {
			sub, err = t.fetch(dep)
		}
		switch {
		case errors.Is(err, ErrRemote):
			declared := *dep // Helm renames the original to its alias
			from.absent = append(from.absent, &declared)
		case err != nil:
			return fmt.Errorf("%s: dependency %q: %w", path.Join(from.dir, "Chart.yaml"), dep.Name, err)
		case !fits(sub):
			return fmt.Errorf("%s: dependency %q wants version %q, but %s holds %s %s; make them agree",
				path.Join(from.dir, "Chart.yaml"), dep.Name, dep.Version, t.origin(sub).dir, sub.Name(), sub.Metadata.Version)
		default:
			c.AddDependency(sub)
		}
	}
	return nil
}

// checkAbsent refuses a processed chart that still needs an absent dependency.
// One that the values switch off adds nothing to the release, so it may be absent.
func (t *tree) checkAbsent(c *chart.Chart) error {
	from := t.origin(c)
	for _, dep := range from.absent {
		enabled := func(d *chart.Dependency) bool { return d.Name == cmp.Or(dep.Alias, dep.Name) }
		if !slices.ContainsFunc(c.Metadata.Dependencies, enabled) {
			continue
		}
		missing := fmt.Sprintf("%s: dependency %q is not in %s", path.Join(from.dir, "Chart.yaml"), dep.Name, path.Join(from.dir, "charts"))
		if dep.Repository == "" {
			return fmt.Errorf("%s; put it there, or give it a repository", missing)
		}
		return fmt.Errorf("%s, and %w; run `helm dependency build %s` first", missing, ErrRemote, from.dir)
	}
	for _, sub := range c.Dependencies() {
		if err := t.checkAbsent(sub); err != nil {
			return err
		}
	}
	return nil
}

func (t *tree) loadArchive(file string) (*chart.Chart, error) {
	data, err := t.fsys.ReadFile(file)
	if err != nil {
		return nil, err
	}
	c, err := unpack(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; package or download the chart again", file, err)
	}
	eachChart(c, nil, func(c *chart.Chart, _ []string) {
		t.origins[c.Raw[0]] = &origin{dir: file, vendored: true}
		// The loader adds subcharts in map order.
		slices.SortFunc(c.Dependencies(), func(a, b *chart.Chart) int { return strings.Compare(a.Name(), b.Name()) })
		for _, raw := range c.Raw {
			t.notice(raw.Data)
		}
	})
	return c, nil
}

// unpack is bound by Helm's own limit of 100 MiB for an archive's content.
func unpack(data []byte) (*chart.Chart, error) {
	files, err := archive.LoadArchiveFiles(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return loader.LoadFiles(files)
}

// eachChart visits c and the charts below it, each with the key of its values.
func eachChart(c *chart.Chart, key []string, visit func(*chart.Chart, []string)) {
	visit(c, key)
	for _, sub := range c.Dependencies() {
		eachChart(sub, slices.Concat(key, []string{sub.Name()}), visit)
	}
}
