package action_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/internal/test/testbed"
)

func (w world) keptUsage(t *testing.T, prometheus *testbed.Prometheus) {
	var sent atomic.Int64
	w.prometheus = prometheus.Behind(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		answer := httptest.NewRecorder()
		server.ServeHTTP(answer, r)
		sent.Add(int64(answer.Body.Len()))
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	})
	_, r := w.start(t)
	key, runs := strings.Repeat("5ec2e7", 6), 0
	run := func(more ...string) (*job, int64) {
		runs++
		r.env = map[string]string{"GITHUB_RUN_ID": fmt.Sprint(runs)}
		j := r.run(w.inputs(t, "snug.yml", append([]string{"mode", "plan"}, more...)...))
		return j, sent.Swap(0)
	}
	files := func(pattern ...string) []string {
		found, err := filepath.Glob(filepath.Join(pattern...))
		expect.NoError(t, err)
		return found
	}

	plain, whole := run()
	expect.Equal(t, files(plain.exits(0).temp, ".cache", "snug", "usage", "*"), nil)
	short, _ := run("cache-key", "hunter2")
	expect.Contains(t, short.exits(2).log, "openssl rand -hex 32")
	expect.Equal(t, files(w.cache, "snug-usage-*"), nil)

	run("cache-key", key)
	second, little := run("cache-key", key)
	if second.exits(0).summary != plain.summary || little > whole/4 {
		t.Errorf("the server sent %d bytes after %d, for:\n%s", little, whole, second.summary)
	}
	saved := files(w.cache, "snug-usage-*", "*")
	for _, file := range saved {
		if text := file + read(t, file); strings.Contains(text, "container_") || strings.Contains(text+second.log, key) {
			t.Errorf("%s is not encrypted, or the key shows", file)
		}
	}
	if _, all := run("cache-key", key+"2"); saved == nil || all < whole/2 {
		t.Errorf("with another key the server sent %d bytes of %d, after %d files were saved", all, whole, len(saved))
	}
	review, _ := run("cache-key", key, "mode", "review", "base", "HEAD")
	if slices.ContainsFunc(review.ran, func(name string) bool { return strings.HasSuffix(name, " usage") }) {
		t.Errorf("a review ran %q", review.ran)
	}
}
