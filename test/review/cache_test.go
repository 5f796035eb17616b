package review

import (
	"os"
	"testing"
	"time"

	"github.com/snug-k8s/snug/internal/test/expect"
)

func TestAReviewKeepsNoUsageWhereAPlanDoes(t *testing.T) {
	c, cache := newCheckout(t), t.TempDir()
	c.env = []string{"SNUG_USAGE_CACHE_DIR=" + cache}
	c.replace(api, "250m", "800m")
	keeps := func() bool {
		files, err := os.ReadDir(cache)
		expect.NoError(t, err)
		return len(files) > 0
	}
	plan := func(flags ...string) {
		cmd := c.command(binary, append([]string{"plan", "--prometheus", prometheus.URL, "--at", end.Format(time.RFC3339)}, flags...)...)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v:\n%s", err, out)
		}
	}
	out, _ := c.snug(0, "--base", "main", "--prometheus", prometheus.URL)
	expect.Contains(t, out, "240m")
	plan("--no-cache")
	before := keeps()
	plan()
	expect.Equal(t, []bool{before, keeps()}, []bool{false, true})
}
