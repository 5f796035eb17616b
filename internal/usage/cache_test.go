package usage

import (
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/snug-k8s/snug/internal/config"
	"github.com/snug-k8s/snug/internal/synth"
	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/internal/test/testbed"
	"github.com/snug-k8s/snug/size"
)

func TestWhoGetsTheCache(t *testing.T) {
	end, api := time.Date(2026, 1, 15, 12, 0, 0, 0, time.UTC), size.WorkloadID{Namespace: "shop", Kind: "Deployment", Name: "api"}
	var sent atomic.Int64
	address := testbed.StartPrometheus(t, synth.History(end, synth.Workload{
		ID: api, Age: 15 * synth.Day, Scrape: 4 * time.Minute, Labels: map[string]string{"cluster": "eu"},
		Containers: []synth.Container{{Name: "app", CPU: synth.Flat(0.1).Noisy(0.2), Memory: synth.Flat(synth.Gi).Noisy(0.2)}},
	})...).Behind(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		answer := httptest.NewRecorder()
		server.ServeHTTP(answer, r)
		sent.Add(int64(answer.Body.Len()))
		w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	})
	type run struct {
		*testing.T
		source   Source
		settings config.Prometheus
	}
	jwt := func(claims string) string {
		return "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".c2ln"
	}
	env := func(pairs ...string) func(*run) {
		return func(r *run) {
			for i := 0; i < len(pairs); i += 2 {
				r.Setenv(pairs[i], pairs[i+1])
			}
		}
	}
	const token = "SNUG_PROMETHEUS_TOKEN"
	key, tenant, same := strings.Repeat("k", 32), filepath.Join(t.TempDir(), "tenant"), env()
	inTenant := func(name string) func(*run) {
		return func(r *run) {
			expect.NoError(r, os.WriteFile(tenant, []byte(name), 0o600))
			r.settings.Headers = map[string]config.Header{"X-Scope-OrgID": {Files: []string{tenant}}}
		}
	}
	inCheckout := func(r *run) { r.source.Checkout, _ = filepath.EvalSymlinks(os.Getenv("SNUG_CACHE_DIR")) }
	for name, c := range map[string]struct {
		first, second func(*run)
		hit           bool
		warning       string
	}{
		"the same":                 {same, same, true, ""},
		"a library":                {same, func(r *run) { r.source.Cache = false }, false, ""},
		"--no-cache reads none":    {same, func(r *run) { r.source.NoCache = true }, false, ""},
		"--no-cache writes none":   {func(r *run) { r.source.NoCache = true }, same, false, ""},
		"other matchers":           {same, func(r *run) { r.settings.Matchers = map[string]string{"cluster": "eu"} }, false, ""},
		"another address":          {same, func(r *run) { r.settings.URL += "/" }, false, ""},
		"another token":            {env(token, "a"), env(token, "b"), false, ""},
		"another token with a key": {env(token, "a", "SNUG_CACHE_KEY", key), env(token, "b"), true, ""},
		"another key":              {env("SNUG_CACHE_KEY", key), env("SNUG_CACHE_KEY", key+"2"), false, ""},
		"a rotated JWT":            {env(token, jwt(`{"sub":"a","exp":1}`)), env(token, jwt(`{"sub":"a","exp":2}`)), true, ""},
		"another subject":          {env(token, jwt(`{"sub":"a"}`)), env(token, jwt(`{"sub":"b"}`)), false, ""},
		"the same tenant":          {inTenant("a"), inTenant("a\n"), true, ""},
		"another tenant":           {inTenant("a"), inTenant("b"), false, ""},
		"a workflow":               {env("GITHUB_ACTIONS", "true"), env("GITHUB_ACTIONS", ""), false, ""},
		"a pipeline's directory":   {env("GITLAB_CI", "true", "SNUG_USAGE_CACHE_DIR", t.TempDir()), same, false, "set SNUG_CACHE_KEY"},
		"a workflow with a key":    {env("GITHUB_ACTIONS", "true", "SNUG_CACHE_KEY", key), same, true, ""},
		"inside the checkout":      {same, inCheckout, false, "inside the repository"},
		"inside it with a key":     {env("SNUG_CACHE_KEY", key), inCheckout, true, ""},
		"no way to write":          {env("SNUG_USAGE_CACHE_DIR", filepath.Join(os.DevNull, "x")), same, false, "cannot be written"},
	} {
		t.Run(name, func(t *testing.T) {
			env("SNUG_CACHE_DIR", t.TempDir(), "SNUG_USAGE_CACHE_DIR", "", "SNUG_CACHE_KEY", "", "GITHUB_ACTIONS", "", "GITLAB_CI", "")(&run{T: t})
			var warnings string
			load := func(change func(*run)) int64 {
				r := run{t, Source{Cache: true, Now: time.Now, Warn: func(text string) { warnings += text }}, config.Prometheus{URL: address}}
				change(&r)
				found, err := r.source.Reader(&config.Config{Prometheus: r.settings})(t.Context(), "", []size.WorkloadID{api}, end)
				if err != nil || found[api] == nil {
					t.Fatal("no usage:", err)
				}
				return sent.Swap(0)
			}
			if first, second := load(c.first), load(c.second); second < first/2 != c.hit {
				t.Errorf("the server sent %d and then %d bytes, want a hit: %v", first, second, c.hit)
			}
			if !strings.Contains(warnings, c.warning) || c.warning == "" && warnings != "" {
				t.Errorf("warned %q, want %q", warnings, c.warning)
			}
		})
	}
}
