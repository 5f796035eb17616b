package gitops_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

func TestAPlanWarnsOnceOfAnActuatorThatItCannotWorkWith(t *testing.T) {
	for name, tc := range map[string]struct {
		live   bool
		report *recommend.ActuatorReport
		want   string
	}{
		"no opt-in":                  {false, nil, ""},
		"unscraped":                  {true, nil, "Scrape the actuator"},
		"the same rules":             {true, &recommend.ActuatorReport{PolicyHashes: []string{"another", "ours"}}, ""},
		"other rules":                {true, &recommend.ActuatorReport{PolicyHashes: []string{"theirs"}}, "(theirs) are not these (ours)"},
		"other rules, for others":    {false, &recommend.ActuatorReport{PolicyHashes: []string{"theirs"}}, ""},
		"other rules that resize it": {false, &recommend.ActuatorReport{PolicyHashes: []string{"theirs"}, Containers: map[string]recommend.LiveValues{"app": {}}}, "(theirs)"},
	} {
		plan := build(t, repository("all.yaml", deployment("a", large)+deployment("b", large)), gitops.Options{
			PolicyHash: "ours",
			Policy: func(size.WorkloadID, map[string]string, string) (recommend.Policy, error) {
				p := recommend.DefaultPolicy()
				if tc.live {
					p.Mode, p.Live = recommend.ModeInPlace, recommend.LiveOn
				}
				return p, nil
			},
			Usage: func(ctx context.Context, cluster string, ids []size.WorkloadID, end time.Time) (map[size.WorkloadID]*recommend.Usage, error) {
				usage, err := steady(map[string]load{"a": {0.1, 200}, "b": {0.1, 200}})(ctx, cluster, ids, end)
				for _, u := range usage {
					u.Actuator = tc.report
				}
				return usage, err
			},
		})
		if got := plan.Warnings(); len(got) != min(len(tc.want), 1) || len(got) == 1 && !strings.Contains(got[0], tc.want) {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
		expect(t, entry(t, plan, "a"), recommend.Change, "")
	}
}
