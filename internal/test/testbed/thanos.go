package testbed

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/internal/synth"
)

// A replica is a Prometheus with Thanos' sidecar.
type replica struct {
	*Prometheus
	sidecar    *server
	sidecarURL string
}

// StartThanos starts a querier over a store gateway, unless its bucket is nil, and over some replicas, until the test ends.
func StartThanos(t testing.TB, bucket []synth.Series, replicas ...[]synth.Series) *Prometheus {
	t.Helper()
	return untilCleanup(t)(Thanos.run(func(p *Prometheus) error {
		data := filepath.Join(p.dir, "data")
		if err := loadReplicas(data, convert.Slice(replicas, once)...); err != nil {
			return err
		}
		var endpoints []string
		if bucket != nil {
			endpoint, err := p.startGateway(bucket)
			if err != nil {
				return err
			}
			endpoints = append(endpoints, endpoint)
		}
		return p.startThanos(data, endpoints...)
	}))
}

// loadReplicas gives each a directory, whose name is the label that the querier de-duplicates by.
func loadReplicas(data string, replicas ...[]Copies) error {
	err := os.MkdirAll(data, 0o755)
	for n, all := range replicas {
		err = errors.Join(err, writeCopies(filepath.Join(data, string(rune('a'+n))), all))
	}
	return err
}

// startingLater leaves out the first sample. Real replicas cut their chunks at different times,
// and the querier would drop equal chunks without merging any samples.
func startingLater(c Copies) Copies {
	all := c.Of.Samples
	c.Of.Samples = func(yield func(int64, float64) bool) {
		begun := false
		for t, v := range all {
			if begun && !yield(t, v) {
				return
			}
			begun = true
		}
	}
	return c
}

// startGateway serves a block as the first replica's sidecar would have uploaded it.
func (p *Prometheus) startGateway(series []synth.Series) (endpoint string, err error) {
	bucket := filepath.Join(p.dir, "bucket")
	if err := writeCopies(bucket, once(series)); err != nil {
		return "", err
	}
	file := filepath.Join(bucket, blockID, "meta.json")
	meta, err := os.ReadFile(file)
	if err != nil {
		return "", err
	}
	meta = append([]byte(`{"thanos":{"labels":{"replica":"a"},"downsample":{"resolution":0},"source":"sidecar"},`), meta[1:]...)
	if err := os.WriteFile(file, meta, 0o644); err != nil {
		return "", err
	}
	const config = "{type: FILESYSTEM, config: {directory: bucket}}"
	p.gateway, _, endpoint, err = p.startComponent("store", "--data-dir=gateway", "--objstore.config="+config)
	return endpoint, err
}

// startThanos keeps the querier's defaults, by which it answers in part and leaves out a store that is down.
func (p *Prometheus) startThanos(data string, endpoints ...string) error {
	directories, err := os.ReadDir(data)
	if err != nil {
		return err
	}
	for _, directory := range directories {
		name := directory.Name()
		prometheus, err := PlainPrometheus.run(func(r *Prometheus) error {
			return r.startPrometheus(filepath.Join(data, name), fmt.Sprintf("global: {external_labels: {replica: %s}}\n", name))
		})
		if err != nil {
			return err
		}
		r := &replica{Prometheus: prometheus}
		p.replicas = append(p.replicas, r)
		var endpoint string
		if r.sidecar, r.sidecarURL, endpoint, err = p.startComponent("sidecar", "--prometheus.url="+r.URL); err != nil {
			return err
		}
		endpoints = append(endpoints, endpoint)
	}
	query := []string{"query", "--query.replica-label=replica"}
	for _, endpoint := range endpoints {
		query = append(query, "--endpoint="+endpoint)
	}
	if p.server, p.URL, p.StoreAPI, err = p.startComponent(query...); err != nil {
		return err
	}
	return p.awaitHealthyStores(len(endpoints))
}

// startComponent returns the addresses of HTTP and gRPC, once it is ready.
func (p *Prometheus) startComponent(args ...string) (s *server, url, endpoint string, err error) {
	binary, err := Binary("thanos")
	if err != nil {
		return nil, "", "", err
	}
	ports, err := freePorts(2) // it does not log a port that the system chose
	if err != nil {
		return nil, "", "", err
	}
	url, endpoint = "http://127.0.0.1:"+ports[0], "127.0.0.1:"+ports[1]
	cmd := exec.Command(binary, append(args, "--http-address=127.0.0.1:"+ports[0], "--grpc-address="+endpoint)...)
	cmd.Dir = p.dir
	if s, err = startServer(cmd); err != nil {
		return nil, "", "", err
	}
	return s, url, endpoint, await(func(context.Context) error {
		_, err := get(url + "/-/ready")
		return err
	}, s)
}

func (p *Prometheus) awaitHealthyStores(want int) error {
	return await(func(context.Context) error {
		stores, err := get(p.URL + "/api/v1/stores")
		if n := bytes.Count(stores, []byte(`"lastError":null`)); err == nil && n != want {
			return fmt.Errorf("%d stores are healthy, want %d: %s", n, want, stores)
		}
		return err
	}, p.server)
}

// StopReplica ends the sidecar of one of Thanos' replicas. The querier takes some seconds to notice.
func (p *Prometheus) StopReplica(n int) {
	p.replicas[n].sidecar.stop()
}

// AwaitHealthyStores waits until Thanos' querier asks that many stores, and silently leaves out the others.
func (p *Prometheus) AwaitHealthyStores(t testing.TB, n int) {
	t.Helper()
	if err := p.awaitHealthyStores(n); err != nil {
		t.Fatal(err)
	}
}

// Processes returns the URL of each process that the store consists of.
func (p *Prometheus) Processes() []string {
	urls := []string{p.URL}
	for _, r := range p.replicas {
		urls = append(urls, r.URL, r.sidecarURL)
	}
	return urls
}
