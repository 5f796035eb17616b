package place

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/snug-k8s/snug/internal/podspec"
	"github.com/snug-k8s/snug/render/internal/draft"
	"github.com/snug-k8s/snug/render/internal/inventory"
	"github.com/snug-k8s/snug/render/internal/note"
	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/source"
	"github.com/snug-k8s/snug/render/internal/tree"
	"github.com/snug-k8s/snug/render/internal/yamledit"
	"github.com/snug-k8s/snug/size"
)

// maxEqualScalars bounds the scalars tried because they equal a target and are named like one.
const maxEqualScalars = 8

// A Retarget is a render.Retarget.
type Retarget struct {
	Kind, Name string
	Resource   size.Resource
	Container  string
	Percent    int
	MovesPoint bool
}

var targetKey = regexp.MustCompile(`(?i)utiliz|target|percent|cpu|mem|^value$`)

// addRetargets asks for the want's new targets. The containers of a workload may all name the same one.
func (req *Request) addRetargets(c *inventory.Container, w Want) {
	for _, r := range w.Retargets {
		name := fmt.Sprintf("the %s target of %s %s", r.Resource, r.Kind, r.Name)
		x := &Extra{
			Container: c, isTarget: true, Value: int64(r.Percent),
			Done:   note.New(note.Retarget, "sets %s to %d%%, so that it scales at the same load", name, r.Percent),
			Failed: note.New(note.NoRetarget, "%s cannot be edited in this app together with the request: change both by hand", name),
		}
		if r.MovesPoint {
			x.Done = note.New(note.Retarget, "sets %s to %d%%", name, r.Percent)
		}
		i := slices.IndexFunc(c.Node.Objects(), func(o *unstructured.Unstructured) bool {
			return o.GetKind() == r.Kind && o.GetName() == r.Name && o.GetNamespace() == c.Workload.Namespace
		})
		if i >= 0 {
			x.Object, x.Path = c.Node.Objects()[i], utilizationPath(c.Node.Objects()[i], r)
		}
		if x.Path == nil {
			req.hold(c, x.Failed)
			req.Extras = append(req.Extras, x)
			continue
		}
		if r.Kind == "ScaledObject" {
			x.Value = strconv.Itoa(r.Percent)
		}
		same := func(other *Extra) bool { return other.Object == x.Object && other.Path.Pointer() == x.Path.Pointer() }
		if x.Path.Text(x.Object.Object) != strconv.Itoa(r.Percent) && !slices.ContainsFunc(req.Extras, same) {
			req.Extras = append(req.Extras, x)
		}
	}
}

// utilizationPath returns where an autoscaler keeps the target, or nil.
func utilizationPath(o *unstructured.Unstructured, r Retarget) object.Path {
	is := func(p object.Path, text string) bool { return p.Text(o.Object) == text }
	var paths []object.Path
	for i := range object.Keys("spec", "triggers").List(o.Object) {
		trigger := object.Keys("spec", "triggers").Item(i, "")
		average := is(trigger.Key("metricType"), "AverageValue") || is(trigger.Key("metadata", "type"), "AverageValue")
		if is(trigger.Key("type"), string(r.Resource)) && is(trigger.Key("metadata", "containerName"), r.Container) && !average {
			paths = append(paths, trigger.Key("metadata", "value"))
		}
	}
	for i := range object.Keys("spec", "metrics").List(o.Object) {
		for _, kind := range []string{"resource", "containerResource"} {
			metric := object.Keys("spec", "metrics").Item(i, "").Key(kind)
			if is(metric.Key("name"), string(r.Resource)) && is(metric.Key("container"), r.Container) {
				paths = append(paths, metric.Key("target", "averageUtilization"), metric.Key("targetAverageUtilization"))
			}
		}
	}
	paths = slices.DeleteFunc(paths, func(p object.Path) bool { return is(p, "") })
	switch {
	case len(paths) == 1:
		return paths[0]
	case o.GetAPIVersion() == "autoscaling/v1" && r.Resource == size.CPU && r.Container == "":
		return object.Keys("spec", "targetCPUUtilizationPercentage")
	}
	return nil
}

// scalarsWithTarget returns the scalars in the app's files that could be the source of a target with this text.
func (e *editable) scalarsWithTarget(app *tree.Node, text string) []draft.Site {
	var sites []draft.Site
	for _, file := range app.Reads {
		parsed, err := e.files.Parse(file)
		if err != nil || text == "" || !e.mayEdit(app, file) {
			continue
		}
		parsed.Walk(func(n *yamledit.Node) bool {
			if n.Value == text && targetKey.MatchString(n.Key) && len(sites) < maxEqualScalars {
				sites = append(sites, draft.SiteOf(file, n))
			}
			return true
		})
	}
	return sites
}

// keysWithTarget does the same for the keys of the app's charts.
func (e *editable) keysWithTarget(app *tree.Node, text string) ([]valuesKey, error) {
	var keys []valuesKey
	for i, src := range app.Sources {
		if !source.TakesValues(src) {
			continue
		}
		chart, err := e.chart(app, i)
		if err != nil {
			return nil, err
		}
		walkValues(chart, func(path object.Path, value any) {
			if text != "" && object.Text(value) == text && targetKey.MatchString(path[len(path)-1].Key) && len(keys) < maxEqualScalars {
				keys = append(keys, valuesKey{source: i, chart: chart, path: path})
			}
		})
	}
	return keys, nil
}

// HoldUnmatched holds the workloads whose requests and targets did not all come
// out as wanted, since half of such a change moves the scaling point. It reports whether it held any.
func (req *Request) HoldUnmatched(proved []*Extra, after map[*inventory.Container]size.Resources) bool {
	before := len(req.Holds)
	for _, x := range req.Extras {
		if !x.isTarget {
			continue
		}
		elsewhere := func(c *inventory.Container) bool { // An autoscaler does not count an init container that has finished.
			return c.App != x.Container.App || c.Workload != x.Container.Workload || podspec.RunsOnce(c.Pod, c.Name)
		}
		inexact := func(c *inventory.Container) bool { return after[c] != req.wants[c].Resources }
		pod := slices.DeleteFunc(slices.Clone(req.Changing), elsewhere)
		if !slices.Contains(proved, x) || slices.ContainsFunc(pod, inexact) {
			for _, c := range append(pod, x.Container) {
				req.hold(c, x.Failed)
			}
		}
	}
	return len(req.Holds) > before
}
