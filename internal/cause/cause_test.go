package cause_test

import (
	"slices"
	"testing"

	"github.com/snug-k8s/snug/internal/cause"
)

func TestMessagesOfOneCause(t *testing.T) {
	causes := [][]string{
		{
			"https://charts.example/a reloader 2.2.16: not in the cache; run `snug scan` once without --offline to fetch it",
			"oci://registry.example/charts queue-exporter 0.1.0: not in the cache; run `snug scan` once without --offline to fetch it",
		},
		{
			`charts/web/templates/a.yaml:3:14: executing "web.name" at <.Values.image.tag>: nil pointer evaluating interface {}.tag`,
			`prod/api: charts/api/templates/b.yaml:30:1: executing "api" at <.Values.image.tag>: nil pointer evaluating interface {}.tag`,
		},
		{"apps/a/all.yaml:4: did not find expected key", "apps/b/x.yaml:40: did not find expected key"},
		{"apps/a/all.yaml:4: found a tab character"},
		{"apps/a/all.yaml: permission denied: mend it"},
		{"apps/a/all.yaml: no such file: mend it"},
		{"the base of shop is missing", "the base of web is missing"},
		{
			"requests.cpu stays: CronJob backup (container main) keeps its 1. Give it a key of its own",
			"requests.memory stays: Job db-migrate (container migrate) keeps its 1Gi (if it is a hook). Give it a key of its own",
		},
	}
	seen := map[string]string{}
	for _, messages := range causes {
		key := cause.Of(messages[0], "eu/shop")
		if other, taken := seen[key]; taken {
			t.Errorf("%q is taken for %q", messages[0], other)
		}
		seen[key] = messages[0]
		if got := cause.Of(messages[len(messages)-1], "eu/shop", "web"); got != key {
			t.Errorf("one cause has the keys\n%q and\n%q", key, got)
		}
	}
}

func TestOnlyACommonCauseIsSaidOnce(t *testing.T) {
	got := cause.Once([]string{"a/1 is old.", "App a is gone.", "App b is gone.", "a/2 is old.", "App c is gone.", "App d is gone."})
	if want := []string{"a/1 is old.", "App a is gone. The same goes for 3 more.", "a/2 is old."}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
