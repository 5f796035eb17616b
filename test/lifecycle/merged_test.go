package lifecycle_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/snug-k8s/snug/gitops/verify"
	"github.com/snug-k8s/snug/internal/synth"
	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/internal/test/forgetest"
	"github.com/snug-k8s/snug/internal/test/testbed"
	"github.com/snug-k8s/snug/size"
)

func TestGitHubAfterTheMerge(t *testing.T) {
	t.Parallel()
	testAfterTheMerge(t, startGitHub)
}

func (g githubPerson) mergeBy(method string, number int) {
	if method == "squash" {
		g.Merge(number)
		return
	}
	g.protect(method, true)
	g.setAutoMerge(number, true)
	g.pass(number)
}

func (g githubPerson) commentsOn(number int) (bodies []string) {
	for _, c := range g.Pulls()[number-1].Comments {
		bodies = append(bodies, c.GetBody())
	}
	return bodies
}

const (
	large = "requests.cpu=2 requests.memory=2Gi limits.memory=4Gi"
	rules = `apps:
  - {name: canary, path: live/canary, cluster: staging}
  - {name: main, path: live/main, cluster: prod}
  - {name: cart, path: live/cart, cluster: prod}
  - {name: stuck, path: live/stuck, cluster: prod}
clusters: {staging: {}, prod: {}}
notify: {url_env: SNUG_NOTIFY_URL}
rules:
  - {match: {app: main}, after: {cluster: staging}, maxCut: 50%}
  - {match: {app: cart}, memory: {limit: manage, heap: manage}}
`
	manifest = `apiVersion: apps/v1
kind: Deployment
metadata: {name: %s, namespace: %s}
spec:
  template:
    spec:
      containers:
        - name: app
          image: example.com/app
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {memory: 4Gi}
`
)

// names has each app's workload. Its namespace is the app's name.
var names = map[string]string{"canary": "api", "main": "api", "cart": "cart", "stuck": "mail"}

// future has usage from two weeks before now to a week after, since a forge dates a merge by its own clock.
// An hour from now, the canary and the cart get what snug proposes. The cart is killed two days later.
func future(t *testing.T, now time.Time) []synth.Series {
	values := func(text string) size.Resources {
		r, err := size.Parse(text)
		expect.NoError(t, err)
		return r
	}
	cuts := map[string]string{
		"canary": "requests.cpu=130m requests.memory=368Mi limits.memory=4Gi",
		"cart":   "requests.cpu=130m requests.memory=368Mi limits.memory=464Mi",
	}
	var all []synth.Workload
	for app, name := range names {
		c := synth.Container{Name: "app", CPU: synth.Flat(0.1), Memory: synth.Flat(300 * synth.Mi), Resources: values(large), Ready: synth.Flat(1)}
		w := synth.Workload{
			ID: size.WorkloadID{Namespace: app, Kind: "Deployment", Name: name}, Replicas: 2, Age: 21 * synth.Day, Scrape: 2 * time.Minute,
		}
		if cut, deploys := cuts[app]; deploys {
			w.Rollouts = []time.Time{now.Add(time.Hour)}
			c.Resizes = []synth.Resize{{At: w.Rollouts[0], Resources: values(cut)}}
		}
		if app == "cart" {
			c.OOMKills = []time.Time{now.Add(2*synth.Day + time.Hour)}
		}
		w.Containers = []synth.Container{c}
		all = append(all, w)
	}
	return synth.History(now.Add(7*synth.Day), all...)
}

// A week is the days after some cuts were merged.
type week struct {
	schedule
	method   string
	start    time.Time
	server   string
	hook     string
	messages chan string
}

// testAfterTheMerge tells four stories side by side: verified, and then production; regressed, reverted and left alone; never deployed.
func testAfterTheMerge(t *testing.T, start func(*testing.T) *site) {
	now := time.Now().Truncate(time.Minute)
	server := testbed.StartPrometheus(t, future(t, now)...)
	for _, method := range []string{"squash", "merge", "rebase"} {
		t.Run(method, func(t *testing.T) {
			w := week{schedule: schedule{start(t), t}, method: method, start: now, server: server.URL, messages: make(chan string, 10)}
			hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body) // the test fails on one that is cut short
				w.messages <- string(body)
			}))
			defer hook.Close()
			w.hook = hook.URL
			w.cut()
			w.notDeployed()
			w.regress()
			w.verify()
			w.revert()
		})
	}
}

func (w week) at(hours int) []string {
	return append(w.flags(), "--prometheus", w.server, "--at", w.start.Add(time.Duration(hours)*time.Hour).Format(time.RFC3339))
}

// runAt kills snug after each write, before it has the answer, until a run has nothing to write. It returns what that run said.
func (w week) runAt(hours int) string {
	w.t.Helper()
	snug := program{t: w.t, token: w.token, env: []string{"SNUG_NOTIFY_URL=" + w.hook}}
	defer w.onWrite(nil)
	for range 20 {
		var out strings.Builder
		cmd := snug.command(append([]string{"pr", "--repo", w.remote()}, w.at(hours)...)...)
		cmd.Stdout, cmd.Stderr = &out, &out
		started := make(chan struct{})
		w.onWrite(func() {
			<-started
			_ = cmd.Process.Kill() // it may have ended
		})
		w.takeWrites()
		expect.NoError(w.t, cmd.Start())
		close(started)
		if err := cmd.Wait(); len(w.takeWrites()) == 0 {
			if err != nil {
				w.t.Fatalf("%v:\n%s", err, &out)
			}
			return strings.Join(strings.Fields(out.String()), " ")
		}
	}
	w.t.Fatalf("snug still writes, and there are %+v", w.pulls())
	return ""
}

// expectPulls takes each pull request's branch and state, oldest first within a branch.
func (w week) expectPulls(want ...string) {
	w.t.Helper()
	all := w.pulls()
	slices.SortStableFunc(all, func(a, b pull) int { return strings.Compare(a.branch, b.branch) })
	var got []string
	for _, p := range all {
		got = append(got, strings.TrimPrefix(p.branch, "snug/")+" "+p.state)
	}
	if !slices.Equal(got, want) {
		w.t.Fatalf("the pull requests are %q, want %q", got, want)
	}
}

// cutOf returns an app's first pull request.
func (w week) cutOf(app string) pull {
	all := w.pulls()
	return all[slices.IndexFunc(all, func(p pull) bool { return p.branch == "snug/"+app })]
}

// expectVerdict checks that an app's cut has one comment with some texts or, given none, no comment.
func (w week) expectVerdict(app string, texts ...string) {
	w.t.Helper()
	comments := w.commentsOn(w.cutOf(app).number)
	if len(comments) != min(len(texts), 1) {
		w.t.Fatalf("%s has the comments %q, want one with %q", app, comments, texts)
	}
	expect.Contains(w.t, strings.Join(comments, ""), texts...)
}

func (w week) cut() {
	files := map[string]string{".snug.yaml": rules}
	for app, name := range names {
		files["live/"+app+"/deployment.yaml"] = fmt.Sprintf(manifest, name, app)
	}
	files["live/cart/deployment.yaml"] += "          args: [-Xmx3g]\n"
	w.Commit("main", files)
	w.runAt(0)
	w.expectPulls("canary open", "cart open", "stuck open")
	for _, app := range []string{"canary", "cart", "stuck"} {
		w.mergeBy(w.method, w.cutOf(app).number)
	}
	w.runAt(12)
	w.expectPulls("canary merged", "cart merged", "stuck merged")
	for _, app := range []string{"canary", "cart", "stuck"} {
		w.expectVerdict(app)
	}
}

func (w week) notDeployed() {
	// This rule asks for a further change, which must not be stacked on the first.
	w.Commit("main", map[string]string{".snug.yaml": rules + "  - {match: {app: stuck}, memory: {limit: manage}}\n"})
	expect.Contains(w.t, w.runAt(30), "warning: Merged over a day ago and not deployed: stuck/Deployment/mail")
	w.expectPulls("canary merged", "cart merged", "stuck merged")
	w.expectVerdict("stuck", "**not-deployed**", "The newest pod has requests.cpu=2 ")
	w.expectVerdict("canary")
}

func (w week) regress() {
	w.runAt(55)
	w.expectPulls("canary merged", "cart merged", "cart--urgent open", "stuck merged")
	w.expectVerdict("cart", "**regressed**", "was OOM-killed once")
	revert := w.newest(w.t, "cart--urgent")
	sigil := map[string]string{"github": "#", "gitlab": "!", "gitea": "#"}[w.kind]
	expect.Contains(w.t, revert.body, fmt.Sprintf("regressed after [%s%d](", sigil, w.cutOf("cart").number), "| before |", "was OOM-killed once")
	expect.Equal(w.t, revert.labels, []string{"urgent"})
	// A CPU request causes no OOM kill, so its cut stays.
	expect.Contains(w.t, w.Git("show", revert.branch+":live/cart/deployment.yaml"), `{cpu: "130m", memory: 2Gi}`, "{memory: 4Gi}",
		"[-Xmx3072m]")
	expect.Contains(w.t, revert.body, "| heap `-Xmx` | 348m | **3072m** |")
	expect.Equal(w.t, len(w.messages), 1)
	expect.Contains(w.t, <-w.messages, "A merged cut regressed", "cart/Deployment/cart", "memory limit from 464Mi to 4Gi")
}

func (w week) verify() {
	w.runAt(80)
	w.expectPulls("canary merged", "cart merged", "cart--urgent open", "main open", "stuck merged")
	w.expectVerdict("canary", "**verified**", "saves 95.86 USD a month")
	expect.Contains(w.t, w.Git("show", "snug/main:live/main/deployment.yaml"), `{cpu: "1", memory: 1Gi}`)

	dir := w.t.TempDir()
	forgetest.Git(w.t, dir, "clone", "--quiet", strings.Replace(w.remote(), "//", "//bot:"+w.token+"@", 1), ".")
	out, err := program{t: w.t, token: w.readToken}.command(append([]string{"verify", dir, "-o", "json"}, w.at(80)...)...).Output()
	expect.NoError(w.t, err)
	var result verify.Result
	expect.NoError(w.t, json.Unmarshal(out, &result))
	var states []string
	for _, c := range result.Changes {
		states = append(states, fmt.Sprint(c.App, " ", c.State))
	}
	expect.Equal(w.t, states, []string{"cart regressed", "stuck not-deployed", "canary verified"})
}

func (w week) revert() {
	w.mergeBy(w.method, w.newest(w.t, "cart--urgent").number)
	w.mergeBy(w.method, w.cutOf("main").number)
	w.runAt(7 * 24)
	w.expectPulls("canary merged", "cart merged", "cart--urgent merged", "main merged", "stuck merged")
	w.expectVerdict("cart", "**regressed**", "was OOM-killed once", "**Superseded since.** snug took requests.memory back")
	expect.Equal(w.t, len(w.messages), 0)
}
