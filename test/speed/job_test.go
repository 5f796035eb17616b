//go:build unix

package speed

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/snug-k8s/snug/internal/snapshot"
	"github.com/snug-k8s/snug/internal/synth"
	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/internal/test/forgetest"
	"github.com/snug-k8s/snug/internal/test/testbed"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// snugBinary returns this checkout's, unless SNUG_BINARY names another.
func snugBinary(b *testing.B) string {
	if binary := os.Getenv("SNUG_BINARY"); binary != "" {
		return binary
	}
	binary, err := testbed.Snug()
	expect.NoError(b, err)
	return binary
}

// forgetPeak comes before a measured run. On Linux a child starts with its parent's peak memory, unless that is reset.
func forgetPeak() {
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
}

// costOf returns the CPU time and the peak memory of a command, which include those of its supervised child.
func costOf(ended *os.ProcessState) cost {
	c := cost{client: ended.UserTime() + ended.SystemTime(), peakMiB: float64(ended.SysUsage().(*syscall.Rusage).Maxrss) / 1024}
	if runtime.GOOS == "darwin" { // counts in bytes
		c.peakMiB /= 1024
	}
	return c
}

// A job is one command on a repository of n Deployments, each with one container. Its methods check that all the work was done.
type job struct {
	*testing.B
	snug, dir string
	n         int
}

func (j job) count(what string, got, want int) {
	if got != want {
		j.Fatalf("got %d %s, want %d, so the time means nothing", got, what, want)
	}
}

func (j job) run(result any, args ...string) cost {
	cmd := exec.Command(j.snug, append(args, "--offline", "--at", end.Format(time.RFC3339), "-o", "json")...)
	var out, errs bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr = j.dir, &out, &errs
	cmd.Env = []string{"HOME=" + j.TempDir(), "GOMEMLIMIT=" + os.Getenv("GOMEMLIMIT")}
	forgetPeak()
	start := time.Now()
	if err := cmd.Run(); err != nil || strings.Contains(errs.String(), "does not render") {
		j.Fatalf("%v: %v\n%s", args, err, &errs)
	}
	took := costOf(cmd.ProcessState)
	took.wall = time.Since(start)
	expect.NoError(j.B, json.Unmarshal(out.Bytes(), result))
	return took
}

func service(i int) string { return fmt.Sprintf("service%05d", i) }

func deployments(from, to int) string {
	var text strings.Builder
	for i := from; i < to; i++ {
		fmt.Fprintf(&text, "---\n"+deployment, service(i))
	}
	return strings.ReplaceAll(text.String(), "\nspec:", "\n  namespace: shop\nspec:")
}

// writeApps puts so many Deployments into the one file of each folder of plain manifests.
func (j job) writeApps(perApp int) {
	for app := range j.n / perApp {
		j.write(fmt.Sprintf("app%d/workloads.yaml", app), deployments(app*perApp, (app+1)*perApp))
	}
}

func (j job) write(file, text string) {
	file = filepath.Join(j.dir, file)
	expect.NoError(j.B, os.MkdirAll(filepath.Dir(file), 0o755))
	expect.NoError(j.B, os.WriteFile(file, []byte(text), 0o644))
}

func (j job) commit() {
	forgetest.Git(j.B, j.dir, "init", "-q", "-b", "main")
	forgetest.Git(j.B, j.dir, "add", ".")
	forgetest.Git(j.B, j.dir, "commit", "-q", "-m", "Add the apps")
}

// remote returns a bare repository with the files.
func (j job) remote() string {
	j.commit()
	bare := j.TempDir()
	forgetest.Git(j.B, j.dir, "clone", "-q", "--bare", ".", bare)
	return bare
}

// usage writes a snapshot in which every container uses a fraction of its requests, and returns its path.
func (j job) usage() string {
	const step = 5 * time.Minute
	const steps = int(recommend.Window / step)
	start := end.Add(-recommend.Window)
	noise := rand.New(rand.NewPCG(1, 1)) // Smooth series would pack better than real ones.
	series := func(curve synth.Curve) recommend.Series {
		s := make(recommend.Series, steps)
		for i := range s {
			s[i] = float32(curve(start.Add(time.Duration(i)*step)) * (1 - noise.Float64()/20))
		}
		return s
	}
	requests := size.Resources{}.With(size.RequestCPU, 1000).With(size.RequestMemory, synth.Gi)
	usage := &recommend.Usage{Start: start, Step: step, Containers: map[string]*recommend.History{"app": {
		CPU: series(synth.Daily(0.05, 0.2)), Memory: series(synth.Daily(200*synth.Mi, 300*synth.Mi)), OOMKnown: true,
		RSS: series(synth.Daily(190*synth.Mi, 290*synth.Mi)), Throttled: series(synth.Flat(0)),
		Pods: slices.Repeat([]uint16{2}, steps), Requests: []recommend.RequestChange{{Time: start, Requests: requests}}, Agreed: requests,
	}}}
	workloads := map[size.WorkloadID]*recommend.Usage{}
	for i := range j.n {
		workloads[size.WorkloadID{Namespace: "shop", Kind: "Deployment", Name: service(i)}] = usage
	}
	file := filepath.Join(j.TempDir(), "usage.json.gz")
	expect.NoError(j.B, snapshot.New(end).Add("", workloads).Save(file))
	return file
}
