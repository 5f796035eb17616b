package gitops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/snug-k8s/snug/gitops/internal/followup"
	"github.com/snug-k8s/snug/gitops/internal/neighbours"
	"github.com/snug-k8s/snug/gitops/internal/podowners"
	"github.com/snug-k8s/snug/gitops/internal/selection"
	"github.com/snug-k8s/snug/internal/config"
	"github.com/snug-k8s/snug/internal/podspec"
	"github.com/snug-k8s/snug/internal/reason"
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
	constraints recommend.Constraints // from findNeighbours
	settings    recommend.Settings    // likewise
	usage       *spill.Usage          // from readUsage; nil if there is none
	unread      bool                  // likewise: its cluster failed
	decisions   []recommend.Decision  // from decideAll
}

func (w *workload) owners() []size.WorkloadID { return podowners.Of(*w.Workload) }

// scopedAnnotations are what [Options.Policy] is given.
func (w *workload) scopedAnnotations() map[string]string {
	return scope.Scope{Cluster: w.app.Cluster, App: w.app.Name, Labels: w.Labels}.Annotate(w.Annotations)
}

func (w *workload) unmapped() bool { return w.Hold != nil && w.Hold.Code == render.CodeUnmappedKind }

type container struct {
	workload *workload
	// entry is the container's entry in a plan that proposes nothing for it.
	entry     Container
	policy    recommend.Policy
	policyErr error
	// heldBy is the code of a hold that also forbids a raise through a key shared with another container, or "".
	heldBy string
	// waits says why its cuts wait for another stage.
	waits map[size.Resource]recommend.Reason
	// These are set only if its workload was left out.
	reader          readerState
	sharedResources []size.Resource
}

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
		workloads = append(workloads, &workload{Workload: &app.Workloads[i], app: app})
	}
	slices.SortStableFunc(workloads, func(a, b *workload) int { return a.ID.Compare(b.ID) })
	for _, w := range workloads {
		for _, c := range w.Containers {
			r.addContainer(w, c)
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

func (r *repository) addContainer(w *workload, rendered render.Container) {
	c := &container{workload: w, policy: recommend.DefaultPolicy()}
	c.entry = Container{
		App: w.app.Name, Cluster: w.app.Cluster, Namespace: w.ID.Namespace, Kind: w.ID.Kind, Name: w.ID.Name, Container: rendered.Name,
		Current: rendered.Resources, Proposed: rendered.Resources, Sources: rendered.Sources, Policy: c.policy,
		Labels: w.Labels,
	}
	if w.Hold != nil {
		c.entry.renderHold = fromNote(*w.Hold)
	}
	w.containers = append(w.containers, c)
	r.containers = append(r.containers, c)
	r.byRef[c.entry.Ref()] = c
}

// selectWorkload adds a workload to those that a plan is about, and finds its containers' policies.
func (r *repository) selectWorkload(w *workload) {
	w.selected = true
	r.selected = append(r.selected, w)
	for _, c := range w.containers {
		policy, err := r.opts.Policy(w.ID, w.scopedAnnotations(), c.entry.Container)
		if err == nil {
			c.policy, c.entry.Policy = policy, policy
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
		namespaces = append(namespaces, c.entry.Namespace)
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
		w.constraints = index.Constraints(w.app, w.Workload)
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
		reasons = append(reasons, c.entry.renderHold)
	}
	return reasons
}

// remember keeps an entry's evidence, for a later subset that changes the container only through a shared key.
func (c *container) remember(entry Container) {
	c.entry.Recommended = entry.Recommended
	c.entry.Usage = entry.Usage
	c.entry.Replicas = entry.Replicas
	c.entry.setHistory(entry.kept)
	c.entry.Running = entry.Running
	c.entry.Floor = entry.Floor
	c.entry.SetInCluster = entry.SetInCluster
	for _, why := range entry.Reasons {
		// An autoscaler that is known holds only the resource that it scales on.
		isNarrower := why.Code == recommend.CodeHPA && len(c.workload.autoscalers()) > 0
		if reason.ForbidsRaise.Includes(why.Code) && !isNarrower {
			c.heldBy = cmp.Or(c.heldBy, why.Code)
		}
	}
}

// canGainResizePolicy leaves out operators' resources, which may have no such
// field, and what runs to completion, for which the API server refuses RestartContainer.
func (c *container) canGainResizePolicy() bool {
	pod, name := c.workload.Pod, c.entry.Container
	if c.workload.Pods != nil || pod.RestartPolicy == corev1.RestartPolicyNever || podspec.RunsOnce(&pod, name) {
		return false
	}
	lacksPolicy := func(spec corev1.Container) bool { return spec.Name == name && len(spec.ResizePolicy) == 0 }
	return slices.ContainsFunc(slices.Concat(pod.InitContainers, pod.Containers), lacksPolicy)
}

// some lists as many names as fill about two lines.
func some(names []string) string { return words.Some(names, 8) }
