//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/yaml"

	"github.com/snug-k8s/snug/internal/synth"
	"github.com/snug-k8s/snug/internal/test/testbed"
	"github.com/snug-k8s/snug/size"
)

const (
	fleetNamespaces, fleetDeployments, fleetReplicas = 20, 2000, 10
	// Usage suits these values, so that a cycle is quiet.
	fleetValues = `{"requests": {"cpu": "200m", "memory": "256Mi"}, "limits": {"memory": "320Mi"}}`
	fleetKills  = 10
)

func fleetID(i int) size.WorkloadID {
	return size.WorkloadID{Namespace: fmt.Sprint("team", i%fleetNamespaces), Kind: "Deployment", Name: fmt.Sprint("service", i)}
}

// BenchmarkTwentyThousandPods measures the actuator as docs/benchmarks.md says. It has
// a control plane of its own, since the simulated kubelet would list every pod all the time.
func BenchmarkTwentyThousandPods(b *testing.B) {
	cluster, err := testbed.RunKube()
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(cluster.Stop)
	node, err := cluster.RunKubelet()
	if err != nil {
		b.Fatal(err)
	}
	node.Stop() // Its Node stays, without which 1.37 refuses every resize.
	deployFleet(b, cluster)
	var workloads []synth.Workload
	for i := range fleetDeployments {
		c := synth.Container{
			CPU: synth.Daily(0.1, 0.18).Noisy(0.02), Memory: synth.Flat(200 * synth.Mi).Noisy(0.01), Throttled: synth.Flat(0),
		}
		app, proxy := c, c
		app.Name, proxy.Name = "app", "proxy"
		workloads = append(workloads, synth.Workload{ID: fleetID(i), Scrape: 4 * time.Minute, Containers: []synth.Container{app, proxy}})
	}
	prometheus := testbed.StartPrometheus(b, synth.History(time.Now(), workloads...)...).URL
	runFleet(b, cluster)
	for round := 0; b.Loop(); round++ {
		measureFleet(b, cluster, prometheus, round)
	}
}

func measureFleet(b *testing.B, cluster *testbed.Kube, prometheus string, round int) {
	var mu sync.Mutex
	var writes, podReads, requests float64
	resized := map[string]time.Time{} // by workload
	resize := regexp.MustCompile(`/pods/(service\d+)-.*/resize$`)
	kubeconfig := proxyCluster(b, cluster.Kubeconfig, func(answer *http.Response) {
		mu.Lock()
		defer mu.Unlock()
		requests++
		if asked := answer.Request; asked.Method != http.MethodGet {
			writes++
			if m := resize.FindStringSubmatch(asked.URL.Path); m != nil && wrote(answer) {
				resized[m[1]] = time.Now()
			}
		} else if strings.Contains(asked.URL.Path, "/pods") && !asked.URL.Query().Has("watch") {
			podReads++
		}
	})
	cmd := exec.Command(binary, "actuate", "--kubeconfig", kubeconfig, "--prometheus", prometheus, "--interval=20s", "--resize-timeout=1h")
	cmd.Dir, cmd.Env = b.TempDir(), []string{"HOME=" + b.TempDir()}
	snug := startReplica(b, cmd)
	snug.awaitMetric(1, "snug_usage_up")
	snug.awaitMetric(fleetDeployments*fleetReplicas, "snug_pods")

	mu.Lock()
	writes, podReads, requests = 0, 0, 0
	mu.Unlock()
	const cycles = 3
	cpu := snug.metric("process_cpu_seconds_total")
	snug.awaitCycles(cycles)
	b.ReportMetric((snug.metric("process_cpu_seconds_total")-cpu)/cycles, "cpu-s/cycle")
	mu.Lock()
	b.ReportMetric(writes/cycles, "writes/cycle")
	b.ReportMetric(podReads/cycles, "pod-reads/cycle")
	b.ReportMetric(requests/cycles, "requests/cycle")
	mu.Unlock()

	// The first kills come while a cycle's workloads are still queued.
	var slowest time.Duration
	for i := range fleetKills {
		id := fleetID(fleetDeployments - 1 - round*fleetKills - i)
		killed := killOne(b, cluster, id)
		snug.await("a pod of "+id.Name+" is resized", func() bool {
			mu.Lock()
			defer mu.Unlock()
			slowest = max(slowest, resized[id.Name].Sub(killed))
			return !resized[id.Name].IsZero()
		})
	}
	b.ReportMetric(slowest.Seconds(), "oom-to-resize-s")

	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
	if err != nil {
		b.Fatal("peak memory is read from Linux's /proc: ", err)
	}
	peak, _ := strconv.ParseFloat(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindStringSubmatch(string(status))[1], 64) // digits
	b.ReportMetric(peak/1024, "peak-MiB")
	_ = cmd.Process.Kill() // the next round starts its own
}

// killOne returns the time just before a pod's status was made to show an OOM kill.
func killOne(b *testing.B, cluster *testbed.Kube, id size.WorkloadID) time.Time {
	pods := cluster.Client.CoreV1().Pods(id.Namespace)
	list, err := pods.List(b.Context(), metav1.ListOptions{LabelSelector: "app=" + id.Name})
	if err != nil {
		b.Fatal(err)
	}
	pod, now := &list.Items[0], time.Now()
	pod.Status.ContainerStatuses[0].RestartCount++
	pod.Status.ContainerStatuses[0].LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: 137,
		Reason: "OOMKilled", FinishedAt: metav1.NewTime(now)}
	if _, err := pods.UpdateStatus(b.Context(), pod, metav1.UpdateOptions{}); err != nil {
		b.Fatal(err)
	}
	return now
}

// deployFleet gives the pods the bulk of real ones: an environment, probes and annotations.
func deployFleet(b *testing.B, cluster *testbed.Kube) {
	var env []string
	for i := range 20 {
		env = append(env, fmt.Sprintf("{name: SETTING_%d, value: %s}", i, strings.Repeat("x", 40)))
	}
	container := `image: app, env: [` + strings.Join(env, ", ") + `], readinessProbe: {httpGet: {port: 80}}, resources: ` + fleetValues
	for i := range fleetDeployments {
		id := fleetID(i)
		var err error
		if i < fleetNamespaces {
			_, err = cluster.Client.CoreV1().Namespaces().Create(b.Context(),
				&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: id.Namespace}}, metav1.CreateOptions{})
		}
		var d appsv1.Deployment
		if err == nil {
			err = yaml.UnmarshalStrict(fmt.Appendf(nil,
				`{metadata: {name: %s, annotations: %s}, spec: {replicas: %d, selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s}, annotations: {config: %[4]s}},
    spec: {nodeName: node, containers: [{name: app, %[5]s}, {name: proxy, %[5]s}]}}}}`,
				id.Name, optedIn, fleetReplicas, strings.Repeat("x", 500), container), &d)
		}
		if err == nil {
			_, err = cluster.Client.AppsV1().Deployments(id.Namespace).Create(b.Context(), &d, metav1.CreateOptions{})
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}

// runFleet writes the status that a kubelet would, once for each pod.
func runFleet(b *testing.B, cluster *testbed.Kube) {
	container := `"image": "app", "imageID": "app", "ready": true, "restartCount": 0,
  "state": {"running": {"startedAt": "2020-01-01T00:00:00Z"}},
  "allocatedResources": {"cpu": "200m", "memory": "256Mi"}, "resources": ` + fleetValues
	status := []byte(`{"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}],
  "containerStatuses": [{"name": "app", ` + container + `}, {"name": "proxy", ` + container + `}]}}`)
	pending := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("status.phase", string(corev1.PodPending)).String()}
	for running := 0; running < fleetDeployments*fleetReplicas; time.Sleep(time.Second) {
		list, err := cluster.Client.CoreV1().Pods("").List(b.Context(), pending)
		if err != nil {
			b.Fatal(err)
		}
		workqueue.ParallelizeUntil(b.Context(), 8, len(list.Items), func(i int) {
			pod := &list.Items[i]
			_, err := cluster.Client.CoreV1().Pods(pod.Namespace).Patch(b.Context(), pod.Name, types.MergePatchType, status, metav1.PatchOptions{}, "status")
			if err != nil {
				b.Error(err)
			}
		})
		if running += len(list.Items); b.Failed() {
			b.FailNow()
		}
	}
}
