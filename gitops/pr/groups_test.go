package pr_test

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/pr"
	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/internal/test/forgetest"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/render"
	"github.com/snug-k8s/snug/size"
)

func named(name string) string { return strings.Replace(manifest, "name: api", "name: "+name, 1) }

// addApps gives each app one workload of its own name.
func (w *world) addApps(names ...string) {
	files := map[string]string{}
	for _, name := range names {
		files[name+"/app.yaml"], w.apps = named(name), append(w.apps, render.AppSpec{Name: name, Path: name})
	}
	w.Commit("main", files)
}

type decisions map[string]func(*gitops.Container)

// byName decides for each workload or container by its name.
func (d decisions) byName(c *gitops.Container) {
	for _, name := range []string{c.Container, c.Name} {
		if d[name] != nil {
			d[name](c)
			return
		}
	}
}

func killed(c *gitops.Container) {
	c.Proposed, c.Urgent, c.Usage.OOMKills = c.Proposed.With(size.RequestMemory, 2*size.Gi), true, 1
}

// expectAll runs snug, and checks each branch's outcome in order.
func (w *world) expectAll(want ...string) {
	w.t.Helper()
	result, err := pr.Run(w.t.Context(), w.options)
	if err != nil {
		w.t.Fatal(err)
	}
	var got, reasons []string
	for _, p := range result.PullRequests {
		got, reasons = append(got, strings.TrimPrefix(p.Branch, "snug/")+" "+string(p.Outcome)), append(reasons, p.Reason)
	}
	if !slices.Equal(got, want) {
		w.t.Fatalf("got %q for reasons %q, want %q", got, reasons, want)
	}
	writing := func(p pr.PullRequest) bool { return p.Outcome != pr.Unchanged && p.Outcome != pr.Skipped }
	if writes := w.TakeWrites(); len(writes) > 0 && !slices.ContainsFunc(result.PullRequests, writing) {
		w.t.Fatalf("nothing changed, yet snug wrote %v", writes)
	}
}

func TestMostValuableFirst(t *testing.T) {
	w := newWorld(t)
	w.addApps("a", "b", "c", "d", "e", "f")
	d := decisions{"a": needs(500), "b": needs(450), "c": needs(400), "d": needs(350), "e": needs(300), "f": needs(250)}
	w.decide = d.byName
	w.expectAll("f opened", "e opened", "d opened", "c opened", "b opened", "a skipped")
	d["api"], d["c"] = killed, nil
	w.expectAll("shop--urgent opened", "f unchanged", "e unchanged", "d unchanged", "c closed", "b unchanged", "a opened")
}

func TestRejectedOneTakesNoPlace(t *testing.T) {
	w := newWorld(t)
	w.addApps("a")
	w.settings.MaxOpen, w.decide = new(1), decisions{"api": needs(200), "a": needs(500)}.byName
	w.expectAll("shop opened", "a skipped")
	w.Close(1)
	w.expectAll("shop skipped", "a opened")
}

func TestMinimumSaving(t *testing.T) {
	w := newWorld(t)
	w.decide = needs(990)
	w.expect(pr.Skipped)
	w.settings.MinSaving, w.decide = new(100.0), needs(200)
	w.expect(pr.Skipped)
	w.decide = needs(1010) // a raise is no saving
	w.open()
}

func TestUrgentRaiseAndCutMergeInEitherOrder(t *testing.T) {
	for _, first := range []int{1, 2} {
		t.Run(fmt.Sprint(first), func(t *testing.T) {
			w := newWorld(t)
			w.Commit("main", map[string]string{file: manifest + "---\n" + named("worker")})
			w.decide = decisions{"api": needs(200), "worker": func(c *gitops.Container) { needs(300)(c); killed(c) }}.byName
			w.expectAll("shop--urgent opened", "shop opened")
			if p := w.Pulls()[0]; !slices.Equal(p.Labels, []string{"urgent"}) || strings.Contains(p.Body, "CPU") || strings.Contains(p.Body, "requests.cpu") {
				t.Errorf("%+v", p)
			}
			w.Merge(first)
			w.Merge(3 - first)
			want := strings.Replace(manifest, `"1"`, `"200m"`, 1) + "---\n" + strings.Replace(named("worker"), "1Gi", "2Gi", 1)
			if got := w.Git("show", "main:"+file) + "\n"; got != want {
				t.Error(got)
			}
		})
	}
}

// Both add a patch at the same place, so the second merge needs a run in between.
func TestConflictWithAnUrgentRaiseIsRebuilt(t *testing.T) {
	w := newWorld(t)
	w.Commit("main", map[string]string{
		file:                      "",
		"shop/kustomization.yaml": "resources: [../base]\n",
		"copy/kustomization.yaml": "namespace: copy\nresources: [../base]\n",
		"base/kustomization.yaml": "resources: [all.yaml]\n",
		"base/all.yaml":           manifest + "---\n" + named("worker"),
	})
	w.apps = append(w.apps, render.AppSpec{Name: "copy", Path: "copy"})
	w.decide = func(c *gitops.Container) {
		if c.App == "shop" {
			decisions{"api": needs(200), "worker": killed}.byName(c)
		}
	}
	w.expectAll("shop--urgent opened", "shop opened")
	w.Merge(2)
	w.expectAll("shop--urgent updated")
	w.Merge(1)
	w.expectAll()
}

// Git would merge the two equal version bumps, and Flux would deploy only the first.
func TestCutWaitsIfBothBumpAChart(t *testing.T) {
	w := newWorld(t)
	template := func(name string) string {
		return strings.NewReplacer(`"1"`, "{{ .Values."+name+".cpu }}", "1Gi", "{{ .Values."+name+".memory }}").Replace(named(name))
	}
	w.apps = nil
	w.Commit("main", map[string]string{
		file:                       "",
		"chart/Chart.yaml":         "apiVersion: v2\nname: shop\nversion: 1.0.0\n",
		"chart/values.yaml":        "api:\n  cpu: 1000m\n  memory: 1Gi\nworker:\n  cpu: 1000m\n  memory: 1Gi\n",
		"chart/templates/all.yaml": template("api") + "---\n" + template("worker"),
		"shop/release.yaml": `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: shop, namespace: shop}
spec:
  chart:
    spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}
`,
	})
	w.decide = decisions{"api": needs(200), "worker": killed}.byName
	name := "shop-shop_64eaf486" // of the app shop/shop
	w.expectAll(name+"--urgent opened", name+" skipped")
	w.Merge(1)
	w.expectAll(name + " opened")
	expect.Contains(t, w.Git("show", "snug/"+name+":chart/Chart.yaml"), "version: 1.0.2")
}

func TestPodsOwnResourcesChangeWithItsUrgentContainer(t *testing.T) {
	w := newWorld(t)
	w.editBase("      containers:", "      resources:\n        requests: {cpu: 1000m, memory: 1Gi}\n      containers:")
	w.decide = func(c *gitops.Container) {
		c.Proposed = c.Current.With(size.RequestMemory, 2*size.Gi)
		c.Urgent = c.Container == "app"
	}
	w.expectAll("shop--urgent opened")
	w.expectAll("shop--urgent unchanged")
	expect.Contains(t, w.Pulls()[0].Body, "(the whole pod) | requests.memory | 1Gi | **2Gi** |")
	expect.Contains(t, w.Git("log", "-1", "--format=%(trailers)", branch+"--urgent"), " (pod) requests.memory=1Gi->2Gi")
}

func TestUrgentRaiseOvertakesAnOpenCut(t *testing.T) {
	w := newWorld(t)
	w.decide = func(c *gitops.Container) { c.Proposed = c.Current.With(size.RequestMemory, 512*size.Mi) }
	w.open()
	w.decide = killed
	w.expectAll("shop--urgent opened", "shop closed")
	expect.Contains(t, w.Pulls()[0].Body, "an urgent raise takes its place")

	w.decide = func(c *gitops.Container) { killed(c); c.Urgent, c.Usage.OOMKills = false, 0 } // the kill has left the window
	w.expectAll("shop--urgent unchanged")
	w.Close(2)
	w.expectAll()
}

func TestNewKillBringsARaiseBack(t *testing.T) {
	w := newWorld(t)
	kill := time.Now().Add(-time.Hour)
	w.options.Plan = func(ctx context.Context, files fs.FS, base string) (*gitops.Plan, error) {
		plan, err := w.plan(ctx, files, base)
		if err == nil {
			plan.At = kill.Add(time.Minute)
		}
		return plan, err
	}
	w.decide = func(c *gitops.Container) {
		killed(c) // the count stays at 1
		c.History = &recommend.Usage{Containers: map[string]*recommend.History{"app": {OOMKills: []recommend.OOMKill{{Time: kill}}}}}
	}
	w.expectAll("shop--urgent opened")
	w.Close(1)
	w.expectAll("shop--urgent skipped")
	kill = kill.Add(time.Hour)
	w.expectAll("shop--urgent opened")
}

func TestRegrouping(t *testing.T) {
	w := newWorld(t)
	w.addApps("a")
	w.Commit("main", map[string]string{"shop/worker.yaml": named("worker")})
	w.decide = decisions{"api": needs(200), "worker": needs(300), "a": needs(400)}.byName
	w.settings.GroupBy = pr.ByWorkload
	if _, err := pr.Run(t.Context(), w.options); err != nil || len(w.Pulls()) != 3 || w.Pulls()[1].Title != "Right-size shop/Deployment/worker of shop" {
		t.Fatalf("%v: %+v", err, w.Pulls())
	}
	w.settings.GroupBy = pr.AllInOne
	if _, err := pr.Run(t.Context(), w.options); err != nil {
		t.Fatal(err)
	}
	w.TakeWrites()
	w.expectAll("all--apps unchanged")
	expect.Contains(t, w.Pulls()[0].Body, "belongs in another pull request")
	expect.Contains(t, w.Pulls()[3].Body, " in 2 apps", "| `a` `shop/Deployment/a` `app` |")
	expect.Contains(t, w.Git("log", "-1", "--format=%(trailers)", "snug/all--apps"), "Snug-App: a\nSnug-Change: shop/Deployment/a ", "Snug-App: shop\n")
}

func TestWorkloadsThatShareAValueShareAPullRequest(t *testing.T) {
	w := newWorld(t)
	w.Commit("main", map[string]string{
		file:                          "",
		"shop/Chart.yaml":             "{apiVersion: v2, name: shop, version: 1.0.0}\n",
		"shop/values.yaml":            "cpu: 1000m\n",
		"shop/templates/workers.yaml": strings.ReplaceAll(manifest+"---\n"+named("worker"), `"1"`, "{{ .Values.cpu }}"),
	})
	w.settings.GroupBy = pr.ByWorkload
	w.open()
	if pulls := w.Pulls(); len(pulls) != 1 || w.Git("show", pulls[0].Branch+":shop/values.yaml") != "cpu: 200m" {
		t.Errorf("%+v", pulls)
	}
}

func TestConfiguredGateJudgesDrift(t *testing.T) {
	w := newWorld(t)
	under := func(gate recommend.Gate, millicores int64) {
		w.decide = func(c *gitops.Container) { needs(millicores)(c); c.Policy.PRGate = gate }
	}
	w.open()
	under(recommend.GateDurable, 270)
	w.expect(pr.Unchanged)
	under(recommend.GateResponsive, 215)
	w.expect(pr.Unchanged)
	under(recommend.GateAggressive, 215)
	w.expect(pr.Updated, "push", "edit")
	w.Close(1)
	under(recommend.GateDurable, 270)
	w.expect(pr.Skipped)
	w.editBase(`"1"`, "900m") // a person's own value is no reason to ask again
	w.expect(pr.Skipped)
	under(recommend.GateResponsive, 270)
	w.open()
}

func TestSettingsShapeThePullRequest(t *testing.T) {
	w := newWorld(t)
	w.Commit("release", map[string]string{"README": "release\n"})
	w.settings = pr.Settings{Base: "release", TitlePrefix: "chore:", Labels: []string{"cost"}, Reviewers: []string{"octocat"}, Draft: true}
	w.options.Plan = func(ctx context.Context, files fs.FS, base string) (*gitops.Plan, error) {
		if text, _ := fs.ReadFile(files, "README"); base != "release" || string(text) != "release\n" {
			t.Errorf("planned on %s, which has %q", base, text)
		}
		return w.plan(ctx, files, base)
	}
	w.expect(pr.Opened, "push", "create", "label", "ask")
	w.expect(pr.Unchanged)
	p := w.Pulls()[0]
	if got := fmt.Sprintln(p.Title, p.Base, p.Labels, p.Reviewers, p.Draft); got != "chore: Right-size shop release [cost] [octocat] true\n" {
		t.Error(got)
	}
}

func TestBadReviewerStopsNoOtherPullRequest(t *testing.T) {
	w := newWorld(t)
	w.addApps("a")
	w.settings.Reviewers = []string{forgetest.Stranger}
	if _, err := pr.Run(t.Context(), w.options); err == nil || len(w.Pulls()) != 2 {
		t.Errorf("%v: %+v", err, w.Pulls())
	}
}

func TestSignedCommitIsStillSnugs(t *testing.T) {
	w := newWorld(t)
	dir := w.Clone()
	forgetest.Git(t, dir, "update-index", "--chmod=+x", file)
	forgetest.Git(t, dir, "commit", "--message", "Mode")
	forgetest.Git(t, dir, "push", w.Dir, "main")
	w.settings.SignCommits = true
	w.expect(pr.Opened, "tree", "commit", "push", "create")
	if committer := w.Git("log", "-1", "--format=%cn", branch); committer == "snug" {
		t.Error("the forge did not make the commit")
	}
	w.expect(pr.Unchanged)
	w.decide = needs(400)
	w.expect(pr.Updated, "tree", "commit", "push", "edit")
	w.options.Forge = nil
	if _, err := pr.Run(t.Context(), w.options); err == nil || len(w.TakeWrites()) > 0 {
		t.Errorf("with no forge to sign: %v", err)
	}
}

func TestATunedAutoscalerIsShownAndFollowsThePeak(t *testing.T) {
	w := newWorld(t)
	w.Commit("main", map[string]string{"shop/hpa.yaml": `apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: api, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  minReplicas: 2
  maxReplicas: 10
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}]
`})
	peak := float32(0.2)
	w.options.Plan = func(ctx context.Context, files fs.FS, _ string) (*gitops.Plan, error) {
		const steps = 14 * 24 * 12
		flat := func(v float32) recommend.Series { return slices.Repeat(recommend.Series{v}, steps) }
		return gitops.Build(ctx, files, gitops.Options{
			Render: render.Options{Apps: w.apps},
			Usage: func(_ context.Context, _ string, ids []size.WorkloadID, end time.Time) (map[size.WorkloadID]*recommend.Usage, error) {
				h := &recommend.History{CPU: flat(0.2), Memory: flat(800 << 20), Pods: slices.Repeat([]uint16{2}, steps), OOMKnown: true}
				h.CPU[9] = peak
				u := &recommend.Usage{Start: end.Add(-recommend.Window), Step: 5 * time.Minute, Containers: map[string]*recommend.History{"app": h}}
				return map[size.WorkloadID]*recommend.Usage{ids[0]: u}, nil
			},
			Policy: func(size.WorkloadID, map[string]string, string) (recommend.Policy, error) {
				p := recommend.DefaultPolicy()
				p.HPA = recommend.HPATune
				return p, nil
			},
		})
	}
	w.open()
	expect.Contains(t, w.Pulls()[0].Body, "It moves an autoscaler's scaling point", "| 80% | **90%** |", "| **216m** |",
		"| **2160m** | peak 400m over all pods |", "| replica-hours | 672 | **672** | replayed on 14 days |")
	peak = 0.38 // The point would rise by a twentieth.
	w.expect(pr.Unchanged)
	peak = 0.45
	w.expect(pr.Updated, "push", "edit")
	expect.Contains(t, w.Pulls()[0].Body, "| **2700m** | peak 900m over all pods |")
	w.expect(pr.Unchanged)

	// A target that is at the top already stays, and the commit says so for whoever takes the cut back.
	w.Commit("main", map[string]string{"shop/hpa.yaml": strings.Replace(w.Git("show", "main:shop/hpa.yaml"), "80", "90", 1) + "\n"})
	w.expect(pr.Updated, "push", "edit")
	expect.Contains(t, w.Git("log", "-1", "--format=%(trailers)", branch), " HorizontalPodAutoscaler/api.cpu=90%->90%")
}

func TestTargetAndResizePolicyAreShownAndRemembered(t *testing.T) {
	w := newWorld(t)
	w.Commit("main", map[string]string{"shop/hpa.yaml": `apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: api, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  maxReplicas: 5
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 30}}}]
`})
	w.options.Plan = func(ctx context.Context, files fs.FS, _ string) (*gitops.Plan, error) {
		const steps = 14 * 24 * 12
		flat := func(v float32) recommend.Series { return slices.Repeat(recommend.Series{v}, steps) }
		return gitops.Build(ctx, files, gitops.Options{
			Render: render.Options{Apps: w.apps},
			Usage: func(_ context.Context, _ string, ids []size.WorkloadID, end time.Time) (map[size.WorkloadID]*recommend.Usage, error) {
				h := &recommend.History{CPU: flat(0.2), Memory: flat(800 << 20), Pods: slices.Repeat([]uint16{2}, steps), OOMKnown: true}
				u := &recommend.Usage{Start: end.Add(-recommend.Window), Step: 5 * time.Minute, Containers: map[string]*recommend.History{"app": h}}
				return map[size.WorkloadID]*recommend.Usage{ids[0]: u}, nil
			},
			Policy: func(size.WorkloadID, map[string]string, string) (recommend.Policy, error) {
				p := recommend.DefaultPolicy()
				p.HPA = recommend.HPARetarget
				return p, nil
			},
			ResizePolicy: func(size.WorkloadID, map[string]string, string) []corev1.ContainerResizePolicy {
				return []corev1.ContainerResizePolicy{{ResourceName: corev1.ResourceMemory, RestartPolicy: corev1.RestartContainer}}
			},
		})
	}
	w.open()
	expect.Contains(t, w.Pulls()[0].Body, "| cpu target of `HorizontalPodAutoscaler/api` | 30% | **", "| resizePolicy.memory | none | **RestartContainer** |", "bar [200,200,")
	expect.Contains(t, w.Git("log", "-1", "--format=%(trailers)", branch), " resizePolicy.memory=none->RestartContainer HorizontalPodAutoscaler/api.cpu=30%->")
	w.expect(pr.Unchanged)
	w.Commit("main", map[string]string{"shop/hpa.yaml": strings.Replace(w.Git("show", "main:shop/hpa.yaml"), "30", "31", 1) + "\n"})
	w.expect(pr.Updated, "push", "edit")
	w.Close(1)
	w.expect(pr.Skipped)
}
