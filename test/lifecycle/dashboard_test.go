package lifecycle_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/internal/test/forgetest"
	"github.com/snug-k8s/snug/internal/test/testbed"
)

func TestGitHubDashboard(t *testing.T) {
	t.Parallel()
	site := startGitHub(t)
	testDashboard(t, site, site.person.(githubPerson))
}

type issue struct {
	number      int
	state, body string
}

// An issueKeeper is a person who works on issues.
type issueKeeper interface {
	issues() []issue // oldest first
	openIssue(title, body string)
	closeIssue(number int)
	allowIssues(on bool)
}

func (g githubPerson) issues() (all []issue) {
	for _, i := range g.Issues() {
		all = append(all, issue{i.Number, state(i.Closed, false), i.Body})
	}
	return all
}

func (g githubPerson) openIssue(title, body string) { g.AddIssue(reviewer, title, body) }
func (g githubPerson) closeIssue(number int)        { g.Close(number) }
func (g githubPerson) allowIssues(on bool)          { g.Configure(forgetest.Settings{NoIssues: !on}) }

// testDashboard follows the week of testAfterTheMerge, in which snug is killed after every write.
func testDashboard(t *testing.T, site *site, person issueKeeper) {
	now := time.Now().Truncate(time.Minute)
	w := week{schedule: schedule{site, t}, start: now, server: testbed.StartPrometheus(t, future(t, now)...).URL}
	configure := func(dashboard bool) {
		settings := fmt.Sprintf("pullRequests: {maxOpen: 2, dashboard: %t}", dashboard)
		w.Commit("main", map[string]string{".snug.yaml": strings.Replace(rules, "notify: {url_env: SNUG_NOTIFY_URL}", settings, 1)})
	}
	once := func(hours int, args ...string) string {
		t.Helper()
		w.takeWrites()
		out := program{t: t, token: w.token}.run(0, slices.Concat([]string{"pr", "--repo", w.remote()}, w.at(hours), args)...)
		return strings.Join(strings.Fields(out), " ")
	}
	silently := func(hours int, args ...string) string {
		t.Helper()
		out := once(hours, args...)
		expect.Equal(t, len(w.takeWrites()), 0)
		return out
	}
	// The first issue is a person's, with snug's title.
	dashboard := func(state string, texts ...string) issue {
		t.Helper()
		all := person.issues()
		if len(all) != 2 || all[0].body != "mine" || all[1].state != state {
			t.Fatalf("want a dashboard that is %s, got %+v", state, all)
		}
		expect.Contains(t, all[1].body, texts...)
		return all[1]
	}
	files := map[string]string{}
	for app, name := range names {
		files["live/"+app+"/deployment.yaml"] = fmt.Sprintf(manifest, name, app)
	}
	w.Commit("main", files)
	configure(true)
	person.openIssue("snug dashboard: main", "mine")
	expect.Contains(t, silently(0, "--dry-run"), "Dashboard: would be opened.", site.connect(t, site.token).Kind().Say("## Open pull requests"))

	person.allowIssues(false)
	expect.Contains(t, once(0), "warning: pullRequests.dashboard: ", "turn on issues")
	person.allowIssues(true)
	w.runAt(0)
	first := dashboard("open", "| **Total** | 0.00 | 191.72 | 191.72 |", fmt.Sprintf("([%d](", w.cutOf("canary").number), "pullRequests.maxOpen is 2",
		"`main: main/Deployment/api, app` in `prod` | `unverified`")

	for _, app := range []string{"canary", "cart"} {
		w.Merge(w.cutOf(app).number)
	}
	w.runAt(12)
	dashboard("open", "`watching` requests.cpu 2 → 130m", "| `staging` | 95.86 | 0.00 | 0.00 |")
	expect.Contains(t, silently(14), "Dashboard: unchanged.")
	expect.Contains(t, silently(14, "--app", "stuck"), "Dashboard: skipped, as this run has the usage of no whole cluster.")
	expect.Contains(t, silently(14, "--cluster", "staging"), "Dashboard: unchanged.")

	person.closeIssue(first.number)
	w.runAt(55)
	dashboard("open", "`regressed`", "oom-killed", "`urgent`")

	configure(false)
	w.runAt(55)
	dashboard("closed", "turned off")
	configure(true)
	w.runAt(55)
	dashboard("open", "`regressed`")
}

func TestDoctorChecksForIssues(t *testing.T) {
	f := startFleet(t)
	f.add(".snug.yaml", "pullRequests: {dashboard: true}")
	dir := f.Clone()
	expect.Contains(t, f.run(0, "doctor", dir), "ok       dashboard")
	f.Configure(forgetest.Settings{NoIssues: true})
	expect.Contains(t, f.run(0, "doctor", dir), "warning  dashboard", "issues are turned off")
	expect.Equal(t, len(f.TakeWrites()), 0)
}
