package gitops

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/snug-k8s/snug/gitops/internal/followup"
	"github.com/snug-k8s/snug/gitops/internal/neighbours"
	"github.com/snug-k8s/snug/gitops/internal/podowners"
	"github.com/snug-k8s/snug/gitops/internal/selection"
	"github.com/snug-k8s/snug/internal/config"
	"github.com/snug-k8s/snug/internal/scope"
	"github.com/snug-k8s/snug/internal/spill"
	"github.com/snug-k8s/snug/internal/supervise"
	"github.com/snug-k8s/snug/internal/words"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/render"
	"github.com/snug-k8s/snug/size"
)

// A repository is what the files render to, and the part of that which the options select.
// It does not change once a plan has been returned.
type repository struct {
	rendered *render.Repo
	opts     Options
	filter   selection.Filter
	apps     []App       // the selected ones
	selected []*workload // in a plan's order
	// containers and byRef have every container, selected or not.
	containers []*container
	byRef      map[render.Ref]*container
	// clusterAdvice says how to give clusters to the apps of all ambiguous workloads.
	clusterAdvice func() string
	columns       *spill.Store     // nil without BriefHistory
	usageErrs     map[string]error // by cluster
	merged        *followup.Report // nil unless the plan comes from usage
	stages        map[recommend.Stage]*stage
	policies      map[recommend.Policy]*recommend.Policy
}

// shared returns a policy that must not be changed. A fleet has few different ones.
func (r *repository) shared(policy recommend.Policy) *recommend.Policy {
	if r.policies[policy] == nil {
		r.policies[policy] = new(policy)
	}
	return r.policies[policy]
}

type workload struct {
	*render.Workload
	app        *render.App
	containers []*container
	selected   bool

	// The rest is set only if it is selected.
	explained bool
	prepared  bool // all that a decision needs has been read
	decided   bool // from usage
	leftOut   bool // by the options, and selected only since it shares a value, or another's cuts wait for it
	// renderedBy has the selected apps that render it in its cluster, if there are several.
	renderedBy  []*render.App
	constraints *recommend.Constraints // from findNeighbours
	settings    recommend.Settings     // likewise
	usage       *spill.Usage           // from readUsage; nil if there is none
	unread      bool                   // likewise: its cluster failed
	decisions   []recommend.Decision   // from decideAll
}

// unconstrained is shared by the workloads that nothing limits.
var unconstrained = &recommend.Constraints{}

func (w *workload) owners() []size.WorkloadID { return podowners.Of(*w.Workload) }

// scopedAnnotations are what [Options.Policy] is given.
func (w *workload) scopedAnnotations() map[string]string {
	return scope.Scope{Cluster: w.app.Cluster, App: w.app.Name, Labels: w.Labels}.Annotate(w.Annotations)
}

func (w *workload) unmapped() bool { return w.Hold != nil && w.Hold.Code == render.CodeUnmappedKind }

// load renders the files, and applies the selection and the policy.
func load(ctx context.Context, fsys fs.FS, opts Options) (*repository, error) {
	defer supervise.LimitMemory(ctx)()
	filter := selection.Filter{App: opts.App, Cluster: opts.Cluster, Namespace: opts.Namespace, Dir: opts.Dir}
	if err := filter.Check(); err != nil {
		return nil, err
	}
	rendered, err := render.Load(ctx, fsys, opts.Render)
	if err != nil {
		return nil, err
	}
	if opts.Policy == nil {
		annotationsOnly := config.Default()
		opts.Policy = annotationsOnly.Policy
		if opts.ResizePolicy == nil {
			opts.ResizePolicy = annotationsOnly.ResizePolicy
		}
	}
	r := &repository{rendered: rendered, opts: opts, filter: filter, byRef: map[render.Ref]*container{}, usageErrs: map[string]error{}}
	r.policies = map[recommend.Policy]*recommend.Policy{}
	r.clusterAdvice = sync.OnceValue(func() string { return r.mapClusters().advice(rendered.Roots()) })
	if opts.BriefHistory {
		r.columns = &spill.Store{}
	}
	apps := rendered.Apps()
	for i := range apps {
		r.addApp(&apps[i])
	}
	markAmbiguous(r.selected, r.selected)
	return r, r.checkSelection()
}

func (r *repository) addApp(app *render.App) {
	selected := r.filter.HasApp(app.Name, app.Cluster, app.Path)
	if selected {
		r.apps = append(r.apps, describeApp(app))
	}
	var workloads []*workload
	for i := range app.Workloads {
		workloads = append(workloads, &workload{Workload: &app.Workloads[i], app: app, constraints: unconstrained})
	}
	slices.SortStableFunc(workloads, func(a, b *workload) int { return a.ID.Compare(b.ID) })
	for _, w := range workloads {
		for i := range w.Containers {
			c := &container{Container: &w.Containers[i], workload: w, policy: r.shared(recommend.DefaultPolicy())}
			w.containers, r.containers, r.byRef[c.ref()] = append(w.containers, c), append(r.containers, c), c
		}
		if selected && r.filter.HasNamespace(w.ID.Namespace) {
			r.selectWorkload(w)
		}
	}
}

func describeApp(app *render.App) App {
	listed := App{Name: app.Name, Path: app.Path, Cluster: app.Cluster}
	if app.Err != nil {
		listed.Error = app.Err.Error()
	}
	if app.Hold != nil {
		listed.Hold = new(fromNote(*app.Hold))
	}
	return listed
}

// selectWorkload adds a workload to those that a plan is about, and finds its containers' policies.
func (r *repository) selectWorkload(w *workload) {
	w.selected = true
	r.selected = append(r.selected, w)
	for _, c := range w.containers {
		policy, err := r.opts.Policy(w.ID, w.scopedAnnotations(), c.Name)
		if err == nil {
			c.policy = r.shared(policy)
		}
		c.policyErr = err
	}
}

// checkSelection refuses a selection of nothing, which would pass for "all is well".
func (r *repository) checkSelection() error {
	var names, clusters, namespaces []string
	for _, app := range r.rendered.Apps() {
		names = append(names, fmt.Sprintf("%s (%s)", app.Name, app.Path))
		clusters = append(clusters, app.Cluster)
	}
	for _, c := range r.containers {
		namespaces = append(namespaces, c.workload.ID.Namespace)
	}
	failed := slices.ContainsFunc(r.apps, func(app App) bool { return app.Error != "" })
	switch {
	case len(names) == 0:
		return errors.New("found no manifests, kustomization or Helm chart with a workload: " +
			"give the directory of a GitOps repository, or list its apps in .snug.yaml")
	case !slices.ContainsFunc(clusters, r.filter.HasCluster):
		return noCluster(r.opts.Cluster, clusters)
	case len(r.apps) == 0 && r.opts.Cluster != "":
		return fmt.Errorf("no selected app is in a cluster that matches %q: snug scan -o json lists each app's", r.opts.Cluster)
	case len(r.apps) == 0 && r.opts.App != "":
		return fmt.Errorf("no app here matches %q: choose among %s", r.opts.App, some(names))
	case len(r.apps) == 0:
		return fmt.Errorf("no app is under %s: choose among %s", r.opts.Dir, some(names))
	case len(r.selected) == 0 && len(namespaces) > 0 && r.opts.Namespace != "" && !failed:
		slices.Sort(namespaces)
		return fmt.Errorf("no selected workload is in a namespace that matches %q: the repository has %s",
			r.opts.Namespace, some(slices.Compact(namespaces)))
	}
	return nil
}

func noCluster(glob string, clusters []string) error {
	clusters = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(clusters))), func(name string) bool { return name == "" })
	if len(clusters) == 0 {
		return fmt.Errorf("no app has a cluster for %q to match: leave out --cluster, or list clusters in .snug.yaml", glob)
	}
	return fmt.Errorf("no app is in a cluster that matches %q: give --cluster one of %s", glob, some(clusters))
}

// findNeighbours gives workloads what the other objects say of them. Only a plan that edits needs it.
func (r *repository) findNeighbours(workloads []*workload) {
	index := neighbours.New(r.rendered.Apps())
	for _, w := range workloads {
		if found := index.Constraints(w.app, w.Workload); !reflect.ValueOf(found).IsZero() {
			w.constraints = new(found)
		}
		w.settings = index.Settings(w.app, w.Workload)
	}
}

func (r *repository) newPlan(at time.Time) *Plan {
	return &Plan{SchemaVersion: SchemaVersion, At: at, Apps: r.apps, Containers: []Container{}, repo: r}
}

// obstacles returns what holds a container whatever its usage is.
func (r *repository) obstacles(c *container) []recommend.Reason {
	var reasons []recommend.Reason
	if c.policyErr != nil {
		reasons = append(reasons, reasonf(CodeBadPolicy, "%v", c.policyErr))
	}
	if c.workload.renderedBy != nil {
		reasons = append(reasons, ambiguity(c.workload.renderedBy, r.clusterAdvice))
	}
	if c.workload.Hold != nil {
		reasons = append(reasons, fromNote(*c.workload.Hold))
	}
	return reasons
}

// some lists as many names as fill about two lines.
func some(names []string) string { return words.Some(names, 8) }
