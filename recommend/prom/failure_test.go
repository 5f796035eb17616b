package prom_test

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/snug-k8s/snug/internal/synth"
	"github.com/snug-k8s/snug/recommend/prom"
)

func clusterSeries() []synth.Series {
	in := func(name, label, value string) []synth.Series {
		return steady(name, func(w *workload, _ *container) { w.Labels = map[string]string{label: value} })
	}
	return slices.Concat(
		in("two/Deployment/api", "k8s_cluster", "prod"), in("two/Deployment/api", "k8s_cluster", "dev"), in("two/Deployment/web", "k8s_cluster", "prod"),
		in("sites/StatefulSet/db", "site", "north"), in("sites/StatefulSet/db", "site", "south"),
		without(in("bare/Deployment/api", "lacks", "state"), "kube_"),
		without(in("blind/Deployment/api", "lacks", "memory"), "working_set"),
		relabel(in("monitoring/Deployment/api", "lacks", "honor"), "exported_namespace", "renamed"),
	)
}

func TestOneClusterOfSeveral(t *testing.T) {
	api, web := id("two/Deployment/api"), id("two/Deployment/web")
	if got := describe(read(t, prom.Options{URL: server.URL, Matchers: map[string]string{"k8s_cluster": "dev"}}, api)[api]); got != plain {
		t.Errorf("with a matcher: %s", got)
	}
	if got := describe(read(t, prom.Options{URL: server.URL}, web)[web]); got != plain {
		t.Errorf("beside a workload in two clusters: %s", got)
	}
}

// rewritten alters the server's answers.
func rewritten(change func([]byte) []byte) front {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		answer := httptest.NewRecorder()
		server.ServeHTTP(answer, r)
		maps.Copy(w.Header(), answer.Header())
		w.Header().Del("Content-Length")
		_, _ = w.Write(change(answer.Body.Bytes()))
	}
}

func TestErrorsNameThePlaceAndTheRemedy(t *testing.T) {
	const api = "names/Deployment/api"
	withSecrets := func(address string) prom.Options {
		return prom.Options{URL: strings.Replace(address, "://", "://me:hunter2@", 1) + "?key=hunter2"}
	}
	answering := func(status int) prom.Options {
		return withSecrets(server.Behind(t, func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			w.Header().Set("Location", "/login?key=hunter2")
			http.Error(w, "<html>"+r.URL.String(), status)
		}))
	}
	lacking := func(what string) prom.Options {
		return prom.Options{URL: server.URL, Matchers: map[string]string{"lacks": what}}
	}
	untrusted := httptest.NewTLSServer(http.NotFoundHandler())
	defer untrusted.Close()
	hangsUp := server.Behind(t, func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) })
	for name, c := range map[string]struct {
		options        prom.Options
		workload, want string
	}{
		"unreachable":       {withSecrets(hangsUp), api, `127\.0\.0\.1.*cannot reach it.*--prometheus`},
		"unknown authority": {withSecrets(untrusted.URL), api, "tls_config.ca_file"},
		"refused token":     {withSecrets(server.BehindToken(t, "other")), api, `127\.0\.0\.1.*401.*SNUG_PROMETHEUS_TOKEN`},
		"forbidden":         {answering(403), api, "403.*may query"},
		"login page":        {answering(302), api, "302.*login page"},
		"server fault":      {answering(500), api, "500.*server's log"},
		"a web page":        {answering(200), api, "not Prometheus' API"},
		"wrong path":        {prom.Options{URL: server.URL + "/graph/x"}, api, "/graph/x.*404.*not Prometheus' API"},
		"cut answer":        {only(t, "query", rewritten(func(b []byte) []byte { return b[:len(b)*9/10] })), api, "broke off"},
		"no scheme":         {prom.Options{URL: "me:hunter2@prometheus:9090"}, api, "write it like http://"},
		"bad matcher":       {prom.Options{URL: server.URL, Matchers: map[string]string{`a="b"`: ""}}, api, "not a label name"},
		"matcher with text": {lacking(`"} or {`), api, "no kube_pod_owner.*check prometheus.matchers"},
		"no owners":         {lacking("state"), "bare/Deployment/other", "no kube_pod_owner.*kube-state-metrics"},
		"no memory":         {lacking("memory"), "blind/Deployment/api", "no container_memory_working_set_bytes.*cadvisor"},
		"exported labels":   {lacking("honor"), "renamed/Deployment/api", "container_cpu_usage_seconds_total.*honor_labels"},
		"two clusters":      {prom.Options{URL: server.URL}, "two/Deployment/api", `k8s_cluster.*"dev" "prod".*prometheus.matchers`},
		"two sites":         {prom.Options{URL: server.URL}, "sites/StatefulSet/db", `sites/db-0.*site="north", site="south".*prometheus.matchers`},
	} {
		t.Run(name, func(t *testing.T) {
			usage, err := tryRead(t, c.options, id(c.workload))
			if usage != nil || err == nil || !regexp.MustCompile(c.want).MatchString(err.Error()) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("got %v, want an error like %s without the secret", err, c.want)
			}
		})
	}
}

func TestADamagedStreamIsAnError(t *testing.T) {
	for want, damage := range map[string]func([]byte) []byte{
		"broke off": func(b []byte) []byte { return b[:max(len(b)-1, 0)] },
		"checksum":  func(b []byte) []byte { return append(b[:max(len(b)-2, 0)], "??"...) },
	} {
		usage, err := tryRead(t, only(t, "read", rewritten(damage)), id("names/Deployment/api"))
		if usage != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestRequestsAreFewAndBounded(t *testing.T) {
	var requests, running atomic.Int32
	o := only(t, "read", func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		requests.Add(1)
		if running.Add(1) > 1 {
			t.Error("two requests at once")
		}
		rewritten(func(b []byte) []byte { running.Add(-1); return b })(w, r, server)
	})
	o.Concurrency = 1
	read(t, o, id("many/DaemonSet/"+strings.Repeat("n", 200)))
	if n := requests.Load(); n != 12 {
		t.Errorf("%d requests for 300 pods, want 12: end marker, owners, strays, actuator, nodes, surroundings, and three shards twice, as no replica has requests", n)
	}
}
