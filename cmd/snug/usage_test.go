package main

import (
	"bytes"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/snug-k8s/snug/internal/config"
	"github.com/snug-k8s/snug/internal/demo"
	"github.com/snug-k8s/snug/internal/snapshot"
	"github.com/snug-k8s/snug/internal/synth"
	"github.com/snug-k8s/snug/internal/testbed"
	"github.com/snug-k8s/snug/size"
)

func TestAFreshSnapshotEndsTheWindow(t *testing.T) {
	o := commonOptions{usageFile: filepath.Join(t.TempDir(), "usage.json.gz")}
	if err := (&snapshot.Snapshot{At: demo.End}).Save(o.usageFile); err != nil {
		t.Fatal(err)
	}
	if err := o.parse(nil); err != nil {
		t.Fatal(err)
	}
	for age, want := range map[time.Duration]time.Duration{23 * time.Hour: 0, 25 * time.Hour: 25 * time.Hour} {
		if got := o.end(&process{now: func() time.Time { return demo.End.Add(age) }}).Sub(demo.End); got != want {
			t.Errorf("at an age of %s the window ends %s after the snapshot, want %s", age, got, want)
		}
	}
}

func TestProgressIsDrawnOnATerminalAndErased(t *testing.T) {
	gateway := gatewayIn("eu", 0.1)
	gateway.Age = time.Hour
	var stderr bytes.Buffer
	p := &process{stderr: &stderr, progress: &progress{out: &stderr, started: demo.End}}
	server := testbed.StartPrometheus(t, synth.History(demo.End, gateway)...).Behind(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		p.progress.redraw(demo.End)
		next.ServeHTTP(w, r)
	})
	o := commonOptions{prometheus: server}
	if _, err := o.usageWithStatus(p, config.Default())(t.Context(), "eu", []size.WorkloadID{gateway.ID}, demo.End); err != nil {
		t.Fatal(err)
	}
	if got := stderr.String(); !strings.Contains(got, eraseLine+"Reading usage of eu [=") || !strings.HasSuffix(got, eraseLine) {
		t.Errorf("drew %q, want a bar that grows and is erased", got)
	}
}
