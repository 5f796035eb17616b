package lifecycle_test

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/internal/test/forgetest"
)

func TestOpenPullRequestsAreListedForThePlanOnlyIfTheyBearOnIt(t *testing.T) {
	f := startFleet(t)
	var listings atomic.Int32
	f.Intercept(func(call string) *forgetest.Fault {
		if strings.Contains(call, "/pulls?") && strings.Contains(call, "state=open") {
			listings.Add(1)
		}
		return nil
	})
	count := func(outcomes string) int32 {
		f.pr(0, outcomes)
		return listings.Swap(0)
	}
	expect.Equal(t, count("opened opened"), 1)
	expect.Equal(t, count("unchanged unchanged"), 2) // the urgent one might be a revert
	f.Merge(1)
	f.Git("update-ref", "-d", "refs/heads/"+f.Pulls()[0].Branch)
	expect.Equal(t, count("unchanged"), 1)
	f.add(".snug.yaml", "rules: [{match: {namespace: web}, after: {namespace: prod}}]")
	expect.Equal(t, count("unchanged"), 2)
}
