package testbed

import (
	"bytes"
	"context"
	"errors"
	"os"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/snug-k8s/snug/internal/synth"
)

// seriesPerWrite keeps two weeks of samples below the 32 MiB that a write may have.
const seriesPerWrite = 16

func (p *Prometheus) startVictoriaMetrics(data string) error {
	binary, err := Binary("victoria-metrics")
	if err != nil {
		return err
	}
	ports, err := freePorts(1) // it does not log a port that the system chose
	if err != nil {
		return err
	}
	return p.start(regexp.MustCompile(`server at http://(127\.0\.0\.1:\d+)/`), "started VictoriaMetrics",
		binary, "-httpListenAddr=127.0.0.1:"+ports[0], "-storageDataPath="+data, "-retentionPeriod=50y")
}

// loadVictoriaMetrics writes to a server, which saves all that it has when it is interrupted.
func (p *Prometheus) loadVictoriaMetrics(data string, all []Copies) error {
	if err := p.startVictoriaMetrics(data); err != nil {
		return err
	}
	var series []synth.Series
	for _, c := range all {
		for _, l := range c.Labels {
			series = append(series, synth.Series{Labels: l, Samples: c.Of.Samples})
		}
	}
	for some := range slices.Chunk(series, seriesPerWrite) {
		if err := p.write(some); err != nil {
			return err
		}
	}
	if err := p.awaitImport(); err != nil {
		return err
	}
	if err := p.server.cmd.Process.Signal(os.Interrupt); err != nil {
		return err
	}
	<-p.server.exited
	return nil
}

// awaitImport waits until VictoriaMetrics finds what was written, by writing
// one more series and asking for it.
func (p *Prometheus) awaitImport() error {
	at := time.Now().Add(-time.Hour)
	name := "written_" + strconv.FormatInt(at.UnixNano(), 10)
	sample := func(yield func(int64, float64) bool) { yield(at.UnixMilli(), 1) }
	marker := synth.Series{Labels: map[string]string{"__name__": name}, Samples: sample}
	if err := p.write([]synth.Series{marker}); err != nil {
		return err
	}
	return await(func(context.Context) error {
		if _, err := get(p.URL + "/internal/force_flush"); err != nil {
			return err
		}
		answer, err := get(p.URL + "/api/v1/query?nocache=1&query=" + name + "[2h]")
		if err == nil && !bytes.Contains(answer, []byte(`"values"`)) {
			return errors.New("it does not find the samples that it was given")
		}
		return err
	}, p.server)
}
