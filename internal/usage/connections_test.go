package usage

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/snug-k8s/snug/internal/config"
	"github.com/snug-k8s/snug/internal/synth"
	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/internal/test/testbed"
	"github.com/snug-k8s/snug/size"
)

func TestReadsOfOneServerShareItsConnectionsAndItsLogin(t *testing.T) {
	end, api := time.Date(2026, 1, 15, 12, 0, 0, 0, time.UTC), size.WorkloadID{Namespace: "shop", Kind: "Deployment", Name: "api"}
	const clusters, batches = 10, 3
	var series []synth.Series
	c := &config.Config{Clusters: map[string]config.Cluster{}}
	for n := range clusters {
		own := map[string]string{"cluster": fmt.Sprint(n)}
		c.Clusters[own["cluster"]] = config.Cluster{Prometheus: config.Prometheus{Matchers: own}}
		series = append(series, synth.History(end, synth.Workload{ID: api, Age: time.Hour, Labels: own,
			Containers: []synth.Container{{Name: "app", CPU: synth.Flat(0.1), Memory: synth.Flat(float64(n+1) * synth.Mi)}}})...)
	}
	url := testbed.StartPrometheus(t, series...).URL
	var logins atomic.Int32
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		logins.Add(1)
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(`{"access_token": "t", "token_type": "Bearer", "expires_in": 3600}`))
	}))
	defer issuer.Close()
	t.Setenv("SNUG_PROMETHEUS_SECRET", "s")
	c.Prometheus = config.Prometheus{
		URL: url, OAuth2: &config.OAuth2{ClientID: "snug", ClientSecretEnv: "SNUG_PROMETHEUS_SECRET", TokenURL: issuer.URL},
	}

	read := new(Source).Reader(c)
	for n := range clusters * batches {
		usage, err := read(t.Context(), fmt.Sprint(n/batches), []size.WorkloadID{api}, end)
		expect.NoError(t, err)
		memory := usage[api].Containers["app"].Memory
		expect.Equal(t, memory[len(memory)-2], float32(n/batches+1)*synth.Mi)
	}
	expect.Equal(t, logins.Load(), 1)
	if open := openConnections(t, url); open >= clusters {
		t.Errorf("%v connections are left open for %d clusters", open, clusters)
	}
}

// openConnections is by Prometheus' own count.
func openConnections(t *testing.T, url string) float64 {
	resp, err := http.Get(url + "/metrics")
	expect.NoError(t, err)
	defer func() { _ = resp.Body.Close() }()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	metrics, err := parser.TextToMetricFamilies(resp.Body)
	expect.NoError(t, err)
	total := func(state string) float64 {
		return metrics["net_conntrack_listener_conn_"+state+"_total"].GetMetric()[0].GetCounter().GetValue()
	}
	return total("accepted") - total("closed")
}

func TestClustersWithTheirOwnLoginShareNoTransport(t *testing.T) {
	tenant := func(name string) config.Cluster {
		return config.Cluster{Prometheus: config.Prometheus{Headers: map[string]config.Header{"X-Scope-OrgID": {Values: []string{name}}}}}
	}
	var tenants []string
	mimir := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		tenants = append(tenants, r.Header.Get("X-Scope-OrgID"))
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer mimir.Close()
	read := new(Source).Reader(&config.Config{
		Prometheus: config.Prometheus{URL: mimir.URL}, Clusters: map[string]config.Cluster{"eu": tenant("eu"), "us": tenant("us")},
	})
	for _, cluster := range []string{"eu", "us", "eu"} {
		tenants = nil
		_, _ = read(t.Context(), cluster, []size.WorkloadID{{Namespace: "shop", Kind: "Deployment", Name: "api"}}, time.Now())
		expect.Equal(t, slices.Compact(tenants), []string{cluster})
	}
}
