package backends

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/snug-k8s/snug/internal/synth"
	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/internal/test/forgetest"
	"github.com/snug-k8s/snug/internal/test/testbed"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/recommend/prom"
	"github.com/snug-k8s/snug/size"
)

// An ending sends a body in a way that HTTP takes for complete.
type ending func(w http.ResponseWriter, body []byte)

var endings = map[string]ending{
	"the proxy ends the body": func(w http.ResponseWriter, body []byte) {
		_, _ = w.Write(body) // the client may be gone
	},
	// With no length and no chunks, a body lasts until the connection closes.
	"the connection closes": func(w http.ResponseWriter, body []byte) {
		w.Header().Set("Transfer-Encoding", "identity")
		w.WriteHeader(http.StatusOK)
		_, _ = w.Write(body)
	},
}

// A cutter is a proxy that shortens answers.
type cutter struct {
	url string

	mu       sync.Mutex
	rule     rule
	requests int
}

type rule struct {
	path string
	// keep returns what is left of the answer to the nth request for path.
	keep func(n int, answer []byte) []byte
	end  ending
	// alone blocks the other way to read.
	alone bool
}

func startCutter(t *testing.T, store *testbed.Prometheus) *cutter {
	c := &cutter{}
	c.url = store.Behind(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		c.mu.Lock()
		defer c.mu.Unlock()
		switch {
		case c.rule.path != "" && strings.HasPrefix(r.URL.Path, c.rule.path):
			answer := record(server, r)
			w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
			w.Header()["Content-Encoding"] = answer.Header()["Content-Encoding"]
			c.rule.end(w, c.rule.keep(c.requests, answer.Body.Bytes()))
			c.requests++
		case c.rule.alone:
			http.NotFound(w, r)
		default:
			server.ServeHTTP(w, r)
		}
	})
	return c
}

func (c *cutter) follow(r rule) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.rule, c.requests = r, 0
}

// A cut leaves some bytes of the answer to one request.
type cut struct{ request, bytes int }

func (c cut) keep(n int, answer []byte) []byte {
	if n == c.request {
		return answer[:c.bytes]
	}
	return answer
}

// A rereader reads a few workloads, one request at a time, so that each read sends the same requests in the same order.
type rereader struct {
	*cutter
	ids []size.WorkloadID
}

func startRereader(t *testing.T, store testbed.Store) rereader {
	scaled := workload("scaled", "Deployment", "scaled", throttled(oversized("app")))
	scaled.HPA = &synth.HPA{Resource: size.CPU, Utilization: 80}
	workloads := []synth.Workload{killedWorkload(), scaled}
	var ids []size.WorkloadID
	for i, w := range workloads {
		workloads[i].Age = 8 * time.Hour
		ids = append(ids, w.ID)
	}
	return rereader{startCutter(t, store.Start(t, synth.History(end, workloads...)...)), ids}
}

type usage = map[size.WorkloadID]*recommend.Usage

func (r rereader) read(t *testing.T, under rule) (usage, error) {
	r.follow(under)
	reader, err := prom.New(prom.Options{URL: r.url, Concurrency: 1, ForNow: true})
	expect.NoError(t, err)
	return reader.Read(t.Context(), r.ids, end)
}

// readWhole also returns the answers that it took.
func (r rereader) readWhole(t *testing.T, path string) (usage, [][]byte) {
	var answers [][]byte
	whole, err := r.read(t, rule{path: path, alone: true, end: endings["the proxy ends the body"], keep: func(_ int, answer []byte) []byte {
		answers = append(answers, answer)
		return answer
	}})
	expect.NoError(t, err)
	if len(whole[killedWorkload().ID].Containers["app"].OOMKills) != 1 {
		t.Fatal("the whole read lacks the kill")
	}
	r.follow(rule{}) // waits for the last answer
	return whole, answers
}

// same takes gaps for equal. It compares a series at once, which is many times as fast as by value.
func same(a, b usage) bool {
	return cmp.Equal(a, b, cmpopts.EquateNaNs(), cmp.Comparer(slices.Equal[[]uint16]), cmp.Comparer(func(a, b recommend.Series) bool {
		return slices.EqualFunc(a, b, func(x, y float32) bool { return math.Float32bits(x) == math.Float32bits(y) })
	}))
}

func TestACutStreamIsAnErrorOrAnotherRead(t *testing.T) {
	t.Parallel()
	r := startRereader(t, testbed.PlainPrometheus)
	whole, answers := r.readWhole(t, readPath)
	random := rand.New(rand.NewPCG(1, 0))
	var cuts []cut
	for request, answer := range answers {
		start := 0
		for _, f := range frames(answer) {
			cuts = append(cuts, cut{request, start}, cut{request, start + 1 + random.IntN(len(f.bytes)-1)})
			start += len(f.bytes)
		}
	}
	for name, end := range endings {
		var failed int
		for _, c := range cuts {
			got, err := r.read(t, rule{path: readPath, keep: c.keep, end: end, alone: true})
			if err != nil {
				failed++
				expect.Contains(t, err.Error(), "raw samples broke off")
			} else if !same(got, whole) {
				t.Errorf("%s at %+v: other usage, and no error", name, c)
			}
		}
		t.Logf("%s: %d of %d cuts are errors", name, failed, len(cuts))
		// Reading by queries takes ten times as long, so a few must do.
		for range 6 {
			c := cuts[random.IntN(len(cuts))]
			got, err := r.read(t, rule{path: readPath, keep: c.keep, end: end})
			if err != nil || !same(got, whole) {
				t.Errorf("%s at %+v, with queries to fall back on: other usage, or %v", name, c, err)
			}
		}
	}
}

func TestACutAnswerToAQueryIsAnError(t *testing.T) {
	t.Parallel()
	r := startRereader(t, testbed.PlainPrometheus)
	_, answers := r.readWhole(t, queryPath)
	random := rand.New(rand.NewPCG(2, 0))
	for name, end := range endings {
		for range 12 {
			request := random.IntN(len(answers))
			c := cut{request, random.IntN(len(bytes.TrimSpace(answers[request])))}
			_, err := r.read(t, rule{path: queryPath, keep: c.keep, end: end, alone: true})
			if !strings.Contains(fmt.Sprint(err), "broke off") {
				t.Errorf("%s at %+v: %v", name, c, err)
			}
		}
	}
}

// beforeTheKill keeps the frames before the first that says how a container ended.
func beforeTheKill(_ int, answer []byte) (kept []byte) {
	for _, f := range frames(answer) {
		if bytes.Contains(f.bytes, []byte("kube_pod_container_status_")) {
			break
		}
		kept = append(kept, f.bytes...)
	}
	return kept
}

// snugPR returns a run of snug pr on a forge, which must end with an exit code.
func snugPR(t *testing.T, forge *forgetest.Server, flags ...string) func(code int) string {
	binary, err := testbed.Snug()
	expect.NoError(t, err)
	return func(code int) string {
		t.Helper()
		cmd := exec.Command(binary, "pr", "--repo", forge.CloneURL, "--forge", "github", "--at", end.Format(time.RFC3339))
		cmd.Args = append(cmd.Args, flags...)
		cmd.Dir = t.TempDir()
		cmd.Env = []string{"HOME=" + cmd.Dir, "TMPDIR=" + cmd.Dir, "SNUG_TOKEN=" + forgetest.Token}
		out, err := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != code {
			t.Fatalf("%v, want exit %d:\n%s", err, code, out)
		}
		return string(out)
	}
}

func TestACutStreamLeavesTheUrgentPullRequestAlone(t *testing.T) {
	t.Parallel()
	forge := forgetest.Start(t, repository(killedWorkload()))
	proxy := startCutter(t, prometheus)
	run := snugPR(t, forge, "--prometheus", proxy.url)
	run(0)
	before := forge.Pulls()
	if !slices.ContainsFunc(before, func(p forgetest.Pull) bool { return slices.Contains(p.Labels, "urgent") }) {
		t.Fatalf("no urgent pull request among %+v", before)
	}
	forge.TakeWrites()
	for name, end := range endings {
		proxy.follow(rule{path: readPath, keep: beforeTheKill, end: end})
		out := run(0)
		if writes := forge.TakeWrites(); len(writes) > 0 {
			t.Fatalf("%s: snug wrote %v:\n%s", name, writes, out)
		}
		proxy.follow(rule{path: readPath, keep: beforeTheKill, end: end, alone: true})
		expect.Contains(t, run(1), "broke off")
		expect.Equal(t, forge.TakeWrites(), nil)
	}
}

func TestASettingTurnsRemoteReadOff(t *testing.T) {
	t.Parallel()
	m := &mimir{maxChunks: 2_000_000}
	files := repository(killedWorkload())
	files[".snug.yaml"] = fmt.Sprintf("prometheus: {url: %q, remote_read: false, http_headers: {%s: {values: [%s]}}}\n",
		m.before(t, prometheus).URL, tenantHeader, tenant)
	forge := forgetest.Start(t, files)
	snugPR(t, forge)(0)
	if m.remoteReads.Load() > 0 || len(forge.Pulls()) == 0 {
		t.Errorf("%d remote reads and %d pull requests, want none and some", m.remoteReads.Load(), len(forge.Pulls()))
	}
}
