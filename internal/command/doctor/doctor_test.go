package doctor

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/snug-k8s/snug/gitops/forge"
	"github.com/snug-k8s/snug/internal/gitrepo"
	"github.com/snug-k8s/snug/internal/synth"
	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/internal/test/forgetest"
	"github.com/snug-k8s/snug/internal/test/testbed"
	"github.com/snug-k8s/snug/recommend/prom"
	"github.com/snug-k8s/snug/size"
)

// wantChecks also holds every problem to having a fix.
func wantChecks(t *testing.T, checks []Check, want string) {
	t.Helper()
	var got []string
	for _, c := range checks {
		if got = append(got, c.Name+"="+string(c.Status)); (c.Fix == "") != (c.Status == OK) {
			t.Errorf("%s is %s with the fix %q", c.Name, c.Status, c.Fix)
		}
	}
	if strings.Join(got, " ") != want {
		t.Errorf("got %s, want %s\n%+v", got, want, checks)
	}
}

func TestTokenWritesNothing(t *testing.T) {
	t.Parallel()
	server := forgetest.Start(t, map[string]string{"a": "b"})
	remote, err := gitrepo.ParseRemote(server.CloneURL)
	expect.NoError(t, err)
	check := func(token string) []Check {
		host, err := forge.NewGitHub(forge.Options{URL: server.URL, Repository: forgetest.Repository, Token: token})
		expect.NoError(t, err)
		return checkToken(t.Context(), host, remote, gitrepo.Credentials{Token: token})
	}
	wantChecks(t, check(forgetest.Token), "token=ok push=ok")
	wantChecks(t, check("expired"), "token=failed")
	server.Intercept(func(call string) *forgetest.Fault {
		if strings.HasSuffix(call, "service=git-receive-pack") {
			return &forgetest.Fault{Status: http.StatusForbidden}
		}
		return nil
	})
	wantChecks(t, check(forgetest.ReadToken), "token=ok push=failed")
	if writes := server.TakeWrites(); writes != nil {
		t.Errorf("wrote %q", writes)
	}
}

func TestUsageWithoutAContainerLabelFails(t *testing.T) {
	t.Parallel()
	end, id := time.Date(2026, 1, 15, 12, 0, 0, 0, time.UTC), size.WorkloadID{Namespace: "shop", Kind: "Deployment", Name: "api"}
	series := synth.History(end, synth.Workload{ID: id, Age: time.Hour, Containers: []synth.Container{{Name: "app", CPU: synth.Flat(0.1), Memory: synth.Flat(synth.Gi)}}})
	for _, s := range series {
		if strings.HasPrefix(s.Name(), "container_") {
			s.Labels["container_name"] = s.Labels["container"]
			delete(s.Labels, "container")
		}
	}
	checks := checkUsage(t.Context(), prom.Options{URL: testbed.StartPrometheus(t, series...).URL}, rendered{workloads: podOwners{id: {id}}}, end)
	wantChecks(t, checks, "prometheus=ok metrics=warning labels=failed retention=warning clusters=ok usage=failed not-in-git=ok")
}

func TestUsageNamesWhatAnAllowListDropped(t *testing.T) {
	t.Parallel()
	end, id := time.Date(2026, 1, 15, 12, 0, 0, 0, time.UTC), size.WorkloadID{Namespace: "shop", Kind: "Deployment", Name: "api"}
	series := synth.History(end, synth.Workload{ID: id, Age: time.Hour, HPA: &synth.HPA{Resource: size.CPU, Utilization: 80}, Containers: []synth.Container{
		{Name: "app", CPU: synth.Flat(0.1), Memory: synth.Flat(synth.Gi), Throttled: synth.Flat(0), OOMKills: []time.Time{end.Add(-20 * time.Minute)}},
	}})
	dropped := []string{
		"kube_horizontalpodautoscaler_info", "kube_horizontalpodautoscaler_spec_target_metric",
		"container_cpu_cfs_throttled_periods_total", "kube_pod_container_status_last_terminated_reason",
	}
	series = slices.DeleteFunc(series, func(s synth.Series) bool { return slices.Contains(dropped, s.Name()) })
	var said []string
	for _, c := range checkUsage(t.Context(), prom.Options{URL: testbed.StartPrometheus(t, series...).URL}, rendered{workloads: podOwners{id: {id}}}, end) {
		said = append(said, c.Items...)
	}
	for _, name := range dropped {
		if !strings.Contains(strings.Join(said, "\n"), name) {
			t.Errorf("%s is not named in %q", name, said)
		}
	}
}

func TestNodes(t *testing.T) {
	node := func(name, kubelet, runtime, os string) corev1.Node {
		return corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: corev1.NodeStatus{
			NodeInfo: corev1.NodeSystemInfo{KubeletVersion: kubelet, ContainerRuntimeVersion: runtime, OperatingSystem: os}}}
	}
	good := node("a", "v1.35.1-eks-3025e55", "containerd://2.1.4+unknown", "linux")
	for want, nodes := range map[string][]corev1.Node{
		"nodes=ok": {good, node("b", "v1.34.0+k3s1", "cri-o://1.34.1", "linux")},
		"nodes=warning": {node("b", "v1.33.4", "containerd://1.7.2", "linux"), node("b", "v1.35.0", "docker://27.0.1", "linux"),
			node("b", "", "", "")},
		"nodes=failed": {node("b", "v1.32.9", "containerd://1.7.2", "linux"), node("b", "v1.35.0", "containerd://1.6.8", "linux"),
			node("b", "v1.35.0", "containerd://2.1.4", "windows")},
	} {
		for _, n := range nodes {
			wantChecks(t, checkNodes([]corev1.Node{n}), want)
		}
	}
	twin := good
	twin.Name = "c"
	mixed := checkNodes([]corev1.Node{good, node("b", "v1.35.0", "containerd://2.1.4", "windows"), twin})
	if wantChecks(t, mixed, "nodes=ok nodes=warning"); !slices.Equal(mixed[0].Items, []string{"a", "c"}) {
		t.Errorf("grouped %q", mixed[0].Items)
	}

	gate := `kubernetes_feature_enabled{name="` + preemptionGate + `",stage="ALPHA"} `
	twin.Spec.PodPreemptionPolicy = &corev1.NodePodPreemptionPolicy{DisableResizePreemption: []string{"snug"}}
	wantChecks(t, []Check{
		checkPreemption([]corev1.Node{good}, []byte(gate+"0\n")), checkPreemption([]corev1.Node{twin}, []byte(gate+"1\n")),
		checkPreemption([]corev1.Node{good}, []byte(gate+"1\n")), checkPreemption([]corev1.Node{good, twin}, nil),
		checkPreemption([]corev1.Node{good}, nil),
	}, "preemption=ok preemption=ok preemption=warning preemption=warning preemption=skipped")
}
