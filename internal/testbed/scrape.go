package testbed

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
)

// Scrape has the server scrape /metrics each second, given each job's host and port.
func (p *Prometheus) Scrape(t testing.TB, jobs map[string]string) {
	t.Helper()
	if !p.RemoteRead {
		t.Fatal("only Prometheus scrapes here: unset SNUG_TEST_VICTORIA_METRICS")
	}
	config := prometheusConfig + "global: {scrape_interval: 1s}\nscrape_configs:\n"
	for _, job := range slices.Sorted(maps.Keys(jobs)) {
		config += fmt.Sprintf("- {job_name: %q, static_configs: [{targets: [%q]}]}\n", job, jobs[job])
	}
	if err := os.WriteFile(filepath.Join(p.dir, "prometheus.yml"), []byte(config), 0o644); err != nil {
		t.Fatal(err)
	}
	if err := p.cmd.Process.Signal(syscall.SIGHUP); err != nil {
		t.Fatal(err)
	}
}
