package gitops_test

import (
	"testing"
	"testing/fstest"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/report"
	"github.com/snug-k8s/snug/size"
)

func TestExplainAgreesWithBuildOnASharedKey(t *testing.T) {
	opts := gitops.Options{At: end, Usage: steady(map[string]load{"a": {0.1, 100}, "b": {0.5, 500}})}
	for name, files := range map[string]fstest.MapFS{"both shrink": sharedKey(large, ""), "one is autoscaled": sharedKey(large, hpa("b"))} {
		whole := build(t, files, opts)
		plan, err := gitops.Explain(t.Context(), files, opts, gitops.Subject{Choose: func(ids []size.WorkloadID) (size.WorkloadID, error) { return ids[0], nil }})
		if err != nil {
			t.Fatal(err)
		}
		got, want := entry(t, plan, "a"), entry(t, whole, "a")
		if len(plan.Containers) != 1 || len(got.Steps) == 0 || got.Proposed != want.Proposed || got.Action != want.Action || plan.Saving != want.Saving {
			t.Errorf("%s: explained as %+v, planned as %+v", name, plan.Containers, want)
		}
		if got, want := report.Diff(plan.Change().Files), report.Diff(whole.Change().Files); got != want {
			t.Errorf("%s: the edit is\n%s\nwant\n%s", name, got, want)
		}
	}
}
