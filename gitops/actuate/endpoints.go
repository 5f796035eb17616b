package actuate

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// A probe or a scrape sends its few headers at once.
const headerTimeout = 10 * time.Second

// isReady is true on a replica that does not lead, too: it can take over.
func (r *reconciler) isReady() bool { return r.synced.Load() && r.webhook.isReady() }

// serveEndpoints answers probes and scrapes until stop is called. They do not
// depend on the cluster, so that its trouble shows in the metrics and not as a crash loop.
func (r *reconciler) serveEndpoints() (stop func(), err error) {
	muxes := map[string]*http.ServeMux{r.MetricsAddress: http.NewServeMux(), r.HealthAddress: http.NewServeMux()}
	muxes[r.MetricsAddress].Handle("GET /metrics", promhttp.HandlerFor(r.metrics.registry, promhttp.HandlerOpts{}))
	muxes[r.HealthAddress].HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	muxes[r.HealthAddress].HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !r.isReady() {
			http.Error(w, "still reading the cluster", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	})
	var servers []*http.Server
	stop = func() {
		for _, s := range servers {
			_ = s.Close() // nothing that they answer is worth waiting for
		}
	}
	delete(muxes, "")
	for _, address := range []string{r.MetricsAddress, r.HealthAddress} {
		mux, ok := muxes[address]
		if !ok {
			continue
		}
		delete(muxes, address)
		listener, err := net.Listen("tcp", address)
		if err != nil {
			stop()
			return nil, fmt.Errorf("%w; give --metrics-address and --health-address free ports", err)
		}
		server := &http.Server{Handler: mux, ReadHeaderTimeout: headerTimeout}
		servers = append(servers, server)
		r.Log.Info("listening", "address", listener.Addr().String())
		go func() { _ = server.Serve(listener) }() // ends at Close
	}
	return stop, nil
}
