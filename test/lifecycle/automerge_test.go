package lifecycle_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/internal/test/forgetest"
)

func TestGitHubAutoMerge(t *testing.T) {
	t.Parallel()
	testAutoMerge(t, startGitHub(t))
}

func (g githubPerson) protect(method string, check bool) {
	g.Configure(forgetest.Settings{Merging: forgetest.Merging{AllowAutoMerge: true, Check: check, Methods: []string{strings.ToUpper(method)}}})
}

func (g githubPerson) pass(number int)                  { g.Pass(number) }
func (g githubPerson) setAutoMerge(number int, on bool) { g.SetAutoMerge(number, reviewer, on) }
func (g githubPerson) hasAutoMerge(number int) bool     { return g.Pulls()[number-1].AutoMerge != "" }

// testAutoMerge is one story. Only the shop has a rule, so the urgent pull request of web must never get auto-merge.
func testAutoMerge(t *testing.T, site *site) {
	for _, step := range []struct {
		name string
		run  func(schedule)
	}{
		{"nothing is required", schedule.requireNothing},
		{"enable", schedule.enableAutoMerge},
		{"new values", schedule.updateUnderAutoMerge},
		{"the rule no longer matches", schedule.dropAutoMergeRule},
		{"a person turns it off", schedule.declineAutoMerge},
		{"a person turns it on", schedule.outdateAPersonsAutoMerge},
		{"each way of merging", schedule.autoMergeEachWay},
		{"a person's commit", schedule.commitUnderAutoMerge},
	} {
		if !t.Run(step.name, func(t *testing.T) { step.run(schedule{site, t}) }) {
			return
		}
	}
}

// ask sets the shop's CPU and its autoMerge.
func (s schedule) ask(millicores int, autoMerge string) {
	rule := fmt.Sprintf("rules: [{match: {name: api}, cpu: {min: %dm, max: %[1]dm}, autoMerge: %s}]\n", millicores, autoMerge)
	s.Commit("main", map[string]string{".snug.yaml": readTree(s.t, "testdata/fleet")[".snug.yaml"] + rule})
}

// expectAutoMerge runs snug twice, and returns what the first run said and the shop's open pull request.
func (s schedule) expectAutoMerge(on bool) (string, pull) {
	s.t.Helper()
	out := s.run(0)
	s.runSilently()
	p := s.newest(s.t, "shop")
	if p.state != "open" || s.hasAutoMerge(p.number) != on || s.hasAutoMerge(s.newest(s.t, "web").number) {
		s.t.Fatalf("want the shop's open, with auto-merge %t, and none for web; it is %s:\n%s", on, p.state, out)
	}
	return strings.Join(strings.Fields(out), " "), p
}

func (s schedule) requireNothing() {
	s.protect("squash", false)
	s.ask(300, "all")
	out, _ := s.expectAutoMerge(false)
	expect.Contains(s.t, out, "warning: autoMerge: ", "requires no check and no review")
}

func (s schedule) enableAutoMerge() {
	s.protect("squash", true)
	snug := program{t: s.t, token: s.token, env: []string{"SNUG_DRY_RUN=true", "SNUG_OUTPUT=json"}}
	expect.Contains(s.t, snug.run(0, s.args()...), `"autoMerge": "enabled"`)
	expect.Equal(s.t, len(s.takeWrites()), 0)

	s.fail(map[string]string{"github": "enablePullRequestAutoMerge", "gitlab": "merge", "gitea": "merge"}[s.kind])
	expect.Contains(s.t, s.run(1), "502")
	s.fail("")
	out, _ := s.expectAutoMerge(true)
	expect.Contains(s.t, out, "auto-merge enabled")
}

func (s schedule) updateUnderAutoMerge() {
	s.ask(600, "all")
	s.fail("git-receive-pack")
	s.run(1)
	s.fail("")
	if s.hasAutoMerge(s.newest(s.t, "shop").number) {
		s.t.Fatal("auto-merge was on at the push")
	}
	s.expectAutoMerge(true)
}

func (s schedule) dropAutoMergeRule() {
	s.ask(600, "raises")
	out, _ := s.expectAutoMerge(false)
	expect.Contains(s.t, out, "auto-merge withdrawn")
	s.ask(600, "all")
	s.expectAutoMerge(true)
}

func (s schedule) declineAutoMerge() {
	s.setAutoMerge(s.newest(s.t, "shop").number, false)
	s.runSilently()
	s.ask(300, "all")
	s.expectAutoMerge(true)
}

func (s schedule) outdateAPersonsAutoMerge() {
	s.ask(300, "false")
	_, p := s.expectAutoMerge(false)
	s.setAutoMerge(p.number, true)
	s.runSilently()
	s.ask(600, "false")
	s.expectAutoMerge(false)
}

func (s schedule) autoMergeEachWay() {
	for i, method := range []string{"squash", "merge", "rebase"} {
		millicores := []int{600, 1200, 300}[i] // far apart, or one would count as the last one reverted
		s.protect(method, true)
		s.ask(millicores, "all")
		_, p := s.expectAutoMerge(true)
		s.pass(p.number)
		for deadline := time.Now().Add(time.Minute); s.newest(s.t, "shop").state != "merged"; time.Sleep(250 * time.Millisecond) {
			if time.Now().After(deadline) {
				s.t.Fatalf("the forge does not %s pull request %d", method, p.number)
			}
		}
		expect.Contains(s.t, s.Git("grep", "cpu", "main", "--", shopDir), fmt.Sprintf("%dm", millicores))
		if isMerge := strings.Contains(s.Git("log", "-1", "--format=%p", "main"), " "); isMerge != (method == "merge") {
			s.t.Errorf("after a %s, main has a merge commit: %t", method, isMerge)
		}
		s.runSilently()
		// Git goes back to what the pods have, so that it can be changed again.
		s.Commit("main", map[string]string{shopDir + "kustomization.yaml": readTree(s.t, "testdata/fleet")[shopDir+"kustomization.yaml"]})
	}
}

func (s schedule) commitUnderAutoMerge() {
	s.ask(1200, "all")
	_, p := s.expectAutoMerge(true)
	s.Commit(p.branch, map[string]string{"NOTES": "by hand\n"})
	s.expectAutoMerge(false)
}
