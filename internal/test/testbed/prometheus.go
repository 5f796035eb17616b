package testbed

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/golang/snappy"
	"github.com/prometheus/prometheus/prompb"

	"github.com/snug-k8s/snug/internal/synth"
)

// prometheusConfig lets Add write samples of any age.
const prometheusConfig = "storage: {tsdb: {out_of_order_time_window: 50y}}\n"

// A Prometheus is a real server with Prometheus' API. It scrapes only what [Prometheus.Scrape] names.
type Prometheus struct {
	URL   string
	Store Store
	// RemoteRead is true only of Prometheus itself.
	RemoteRead bool
	// StoreAPI is the gRPC address of Thanos' querier.
	StoreAPI string

	dir    string
	server *server
	// These are behind the querier of Thanos.
	replicas []*replica
	gateway  *server
}

// StartPrometheus starts the [ChosenStore] with some series, until the test ends.
func StartPrometheus(t testing.TB, series ...synth.Series) *Prometheus {
	t.Helper()
	return ChosenStore().Start(t, series...)
}

// RunPrometheus is StartPrometheus for TestMain, which must call Stop.
func RunPrometheus(series ...synth.Series) (*Prometheus, error) { return ChosenStore().Run(series...) }

// startPrometheus takes the port from the log: picking one beforehand would
// race with other tests.
func (p *Prometheus) startPrometheus(data, config string) error {
	binary, err := Binary("prometheus")
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(p.dir, "prometheus.yml"), []byte(prometheusConfig+config), 0o644); err != nil {
		return err
	}
	return p.start(regexp.MustCompile(`"Listening on" .*address=(127\.0\.0\.1:\d+)\s`), "Server is ready",
		binary, "--config.file=prometheus.yml", "--storage.tsdb.path="+data,
		"--web.listen-address=127.0.0.1:0", "--storage.tsdb.retention.time=50y", "--web.enable-remote-write-receiver")
}

// start runs a server until its log has its address and says that it is ready.
func (p *Prometheus) start(listening *regexp.Regexp, ready, binary string, args ...string) (err error) {
	cmd := exec.Command(binary, args...)
	cmd.Dir = p.dir
	p.server, err = startServer(cmd)
	if err != nil {
		return err
	}
	return await(func(context.Context) error {
		log, err := os.ReadFile(p.server.log)
		address := listening.FindSubmatch(log)
		if address == nil || !bytes.Contains(log, []byte(ready)) {
			return cmp.Or(err, errors.New("it did not become ready"))
		}
		p.URL = "http://" + string(address[1])
		return nil
	}, p.server)
}

// Stop ends the server and removes its data. It may be called twice.
func (p *Prometheus) Stop() {
	p.server.stop()
	p.gateway.stop()
	for _, r := range p.replicas {
		r.sidecar.stop()
		r.Stop()
	}
	_ = os.RemoveAll(p.dir)
}

// Add writes more samples, of any past time, to the running server. It suits
// hours of history; days load much faster at the start.
func (p *Prometheus) Add(t testing.TB, series ...synth.Series) {
	t.Helper()
	if p.Store == Thanos {
		for _, r := range p.replicas {
			r.Add(t, series...)
		}
		return
	}
	if err := p.write(series); err != nil {
		t.Fatal(err)
	}
	if p.Store == VictoriaMetrics {
		if err := p.awaitImport(); err != nil {
			t.Fatal(err)
		}
	}
}

func (p *Prometheus) write(series []synth.Series) error {
	var request prompb.WriteRequest
	for _, s := range series {
		written := prompb.TimeSeries{Labels: s.SortedLabels()}
		for at, v := range s.Samples {
			written.Samples = append(written.Samples, prompb.Sample{Timestamp: at, Value: v})
		}
		request.Timeseries = append(request.Timeseries, written)
	}
	data, err := request.Marshal()
	if err != nil {
		return err
	}
	resp, err := http.Post(p.URL+"/api/v1/write", "application/x-protobuf", bytes.NewReader(snappy.Encode(nil, data)))
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusNoContent {
		body, _ := io.ReadAll(resp.Body)
		return fmt.Errorf("writing to Prometheus: %s: %s", resp.Status, body)
	}
	return nil
}

// Behind returns the URL of a proxy that passes each request to front, with
// the handler that reaches the server.
func (p *Prometheus) Behind(t testing.TB, front func(w http.ResponseWriter, r *http.Request, server http.Handler)) string {
	t.Helper()
	target, err := url.Parse(p.URL)
	if err != nil {
		t.Fatal(err)
	}
	server := httputil.NewSingleHostReverseProxy(target)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// An HTTP/1 server closes the body once the answer begins, and a proxy
		// that is still reading it then drops the connection.
		body, err := io.ReadAll(r.Body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		front(w, r, server)
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL
}

// BehindToken returns a URL at which the server asks for a bearer token.
func (p *Prometheus) BehindToken(t testing.TB, token string) string {
	t.Helper()
	return p.Behind(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			http.Error(w, "Unauthorized", http.StatusUnauthorized)
			return
		}
		server.ServeHTTP(w, r)
	})
}

// Scrape has the server scrape /metrics each second, given each job's host and port.
func (p *Prometheus) Scrape(t testing.TB, jobs map[string]string) {
	t.Helper()
	p.ScrapeEvery(t, time.Second, jobs)
}

// ScrapeEvery is Scrape at another interval, which is also the timeout. A path may follow a job's port.
func (p *Prometheus) ScrapeEvery(t testing.TB, interval time.Duration, jobs map[string]string) {
	t.Helper()
	if !p.RemoteRead {
		t.Fatal("only Prometheus scrapes here: unset SNUG_TEST_STORE")
	}
	config := prometheusConfig + fmt.Sprintf("global: {scrape_interval: %s}\nscrape_configs:\n", interval)
	for _, job := range slices.Sorted(maps.Keys(jobs)) {
		address, path, _ := strings.Cut(jobs[job], "/")
		path = "/" + cmp.Or(path, "metrics")
		config += fmt.Sprintf("- {job_name: %q, metrics_path: %q, static_configs: [{targets: [%q]}]}\n", job, path, address)
	}
	if err := os.WriteFile(filepath.Join(p.dir, "prometheus.yml"), []byte(config), 0o644); err != nil {
		t.Fatal(err)
	}
	if err := p.server.cmd.Process.Signal(syscall.SIGHUP); err != nil {
		t.Fatal(err)
	}
}
