package lifecycle_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/snug-k8s/snug/internal/test/expect"
)

// A schedule runs snug again and again on one site.
type schedule struct {
	*site
	t *testing.T
}

func (s schedule) run(code int) string {
	s.t.Helper()
	s.takeWrites()
	snug := program{t: s.t, token: s.token}
	return snug.run(code, s.args()...)
}

func (s schedule) args() []string {
	return slices.Concat([]string{"pr", "--repo", s.remote()}, s.flags(), usage())
}

func (s schedule) runSilently() {
	s.t.Helper()
	out := s.run(0)
	if writes := s.takeWrites(); len(writes) > 0 {
		s.t.Fatalf("snug wrote %v:\n%s", writes, out)
	}
}

// configure commits the settings, with one rule for the shop's container.
func (s schedule) configure(rule string) {
	s.Commit("main", map[string]string{".snug.yaml": readTree(s.t, "testdata/fleet")[".snug.yaml"] +
		"pullRequests: {labels: [sizing, bot, cost], reviewers: [" + reviewer + ", " + team + "], draft: true}\n" +
		"rules: [{match: {name: api}, " + rule + "}]\n"})
}

// expect checks the states of all the shop's pull requests, and returns the newest.
func (s schedule) expect(states ...string) pull {
	s.t.Helper()
	var got []string
	for _, p := range s.pulls() {
		if strings.Contains(p.branch, "shop") {
			got = append(got, p.state)
		}
	}
	if !slices.Equal(got, states) {
		s.t.Fatalf("the shop's pull requests are %v, want %v", got, states)
	}
	return s.newest(s.t, "shop")
}

func (s schedule) expectMarks(p pull, labels, reviewers []string) {
	s.t.Helper()
	if !slices.Equal(slices.Sorted(slices.Values(p.labels)), labels) || !slices.Equal(slices.Sorted(slices.Values(p.reviewers)), reviewers) || !p.draft {
		s.t.Fatalf("want a draft with %v for %v, got draft=%t with %v for %v", labels, reviewers, p.draft, p.labels, p.reviewers)
	}
}

// testLifecycle is one story: each step starts where the last one ended.
func testLifecycle(t *testing.T, site *site) {
	for _, step := range []struct {
		name string
		run  func(schedule)
	}{
		{"open, with labels and reviewers", schedule.open},
		{"silent rerun", schedule.rerun},
		{"update", schedule.update},
		{"a person's commit", schedule.personCommits},
		{"no longer needed", schedule.withdraw},
		{"close unmerged", schedule.reject},
		{"merge", schedule.merge},
	} {
		if !t.Run(step.name, func(t *testing.T) { step.run(schedule{site, t}) }) {
			return
		}
	}
}

const (
	noRule  = "cpu: {min: 10m}"
	oneCore = "cpu: {min: 1000m}"
	asItIs  = "cpu: {min: 2000m}, memory: {min: 2Gi}"
	shopDir = "shop/prod/"
)

func (s schedule) open() {
	s.configure(noRule)
	s.fail(map[string]string{"github": "requested_reviewers", "gitlab": "notes", "gitea": "requested_reviewers"}[s.kind])
	expect.Contains(s.t, s.run(1), "502", "run again")
	s.fail("")
	s.run(0)
	shop := s.expect("open")
	s.expectMarks(shop, []string{"bot", "cost", "sizing"}, []string{team, reviewer})
	s.expectMarks(s.newest(s.t, "web"), []string{"bot", "cost", "sizing", "urgent"}, []string{team, reviewer})
	if files := s.Git("diff", "--name-only", "main", shop.branch); len(s.pulls()) != 2 || !strings.HasPrefix(files, shopDir) {
		s.t.Errorf("%s changes %q, among %+v", shop.branch, files, s.pulls())
	}
}

func (s schedule) rerun() {
	number := s.expect("open").number
	for _, name := range []string{"cost", reviewer, team} {
		s.Unmark(number, name)
	}
	s.Commit("main", map[string]string{"README.md": "unrelated\n"})
	s.runSilently()
}

func (s schedule) update() {
	before := s.expect("open")
	s.configure(oneCore)
	expect.Contains(s.t, s.run(0), "updated")
	after := s.expect("open")
	s.expectMarks(after, []string{"bot", "sizing"}, nil)
	if after.body == before.body || s.Git("rev-parse", after.branch+"^") != s.Head("main") {
		s.t.Errorf("want a new body, and one commit on main:\n%s", after.body)
	}
	expect.Contains(s.t, s.Git("log", "-1", after.branch), "requests.cpu=2->1 ")
}

func (s schedule) personCommits() {
	branch := s.newest(s.t, "web").branch
	s.Commit(branch, map[string]string{"charts/web/NOTES": "by hand\n"})
	theirs := s.Head(branch)
	s.run(0)
	s.runSilently()
	if web := s.newest(s.t, "web"); web.comments != 1 || web.state != "open" || s.Head(branch) != theirs {
		s.t.Errorf("want the branch as it was, and one comment: %+v", web)
	}
}

func (s schedule) withdraw() {
	s.configure(asItIs)
	expect.Contains(s.t, s.run(0), "closed")
	if p := s.expect("closed"); s.Head(p.branch) != "" {
		s.t.Errorf("%s is still there", p.branch)
	}
	// That was no rejection, so the same values come back.
	s.configure(oneCore)
	s.run(0)
	s.expect("closed", "open")
}

func (s schedule) reject() {
	s.Close(s.newest(s.t, "shop").number)
	s.runSilently()
	s.configure(noRule)
	s.run(0)
	s.expect("closed", "closed", "open")
}

func (s schedule) merge() {
	p := s.newest(s.t, "shop")
	proposed := s.Git("rev-parse", p.branch+"^{tree}")
	s.Merge(p.number)
	s.runSilently()
	s.expect("closed", "closed", "merged")
	if s.Git("rev-parse", "main^{tree}") != proposed {
		s.t.Error("main does not have the proposed files")
	}
}
