package cluster

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kuberuntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/snug-k8s/snug/internal/test/expect"
)

// runningPod has only what the cache keeps.
func runningPod(t testing.TB, namespace string, number int) *corev1.Pod {
	const values = "{requests: {cpu: 200m, memory: 256Mi, example.com/gpu: 1}, limits: {memory: 320Mi}}"
	const status = `ready: true, state: {running: {startedAt: "2026-01-01T00:00:00Z"}}, resources: ` + values
	pod := &corev1.Pod{}
	expect.NoError(t, yaml.UnmarshalStrict(fmt.Appendf(nil, `
metadata: {namespace: %s, name: api-%d, labels: {app: api}, ownerReferences: [{controller: true, uid: set-%d}]}
spec: {nodeName: node, containers: [{name: app, resources: %[4]s}, {name: proxy, resources: %[4]s}]}
status: {phase: Running, conditions: [{type: Ready, status: "True"}], containerStatuses: [{name: app, %[5]s}, {name: proxy, %[5]s}]}`,
		namespace, number, number/10, values, status), pod))
	return pod
}

// fillByPages returns the store of an informer whose server cannot stream its first answer.
func fillByPages(t testing.TB, count int, pod func(i int) *corev1.Pod) toolscache.Indexer {
	server := &toolscache.ListWatch{
		ListWithContextFunc: func(_ context.Context, opts metav1.ListOptions) (kuberuntime.Object, error) {
			page := &corev1.PodList{}
			next, _ := strconv.Atoi(opts.Continue) // 0 at first
			for ; next < count && len(page.Items) < int(opts.Limit); next++ {
				page.Items = append(page.Items, *pod(next))
			}
			if next < count {
				page.Continue = strconv.Itoa(next)
			}
			return page, nil
		},
		WatchFuncWithContext: func(_ context.Context, opts metav1.ListOptions) (watch.Interface, error) {
			if opts.SendInitialEvents != nil {
				return nil, errors.New("sendInitialEvents is forbidden")
			}
			return watch.NewFake(), nil
		},
	}
	options := new(Cache).Options("*")
	informer := options.NewInformer(server, podKind.object, 0, nil)
	expect.NoError(t, informer.SetTransform(options.DefaultTransform))
	go informer.RunWithContext(t.Context())
	expect.Equal(t, toolscache.WaitForCacheSync(t.Context().Done(), informer.HasSynced), true)
	return informer.GetIndexer()
}

func TestPodsComeBackFromTheCacheTrimmedAndByController(t *testing.T) {
	const last = cachePage + 1
	store := fillByPages(t, last+2, func(i int) *corev1.Pod {
		if i > last { // It names a controller in another namespace.
			return runningPod(t, "other", last)
		}
		pod := runningPod(t, "shop", i)
		pod.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "BULK"}}
		return pod
	})
	expect.Equal(t, len(store.ListKeys()), last+2)
	owned, err := store.ByIndex(byController, fmt.Sprint("shop/set-", last/10))
	expect.NoError(t, err)
	expect.Equal(t, len(owned), 2)
	for range 2 {
		for _, want := range []*corev1.Pod{runningPod(t, "shop", last-1), runningPod(t, "shop", last)} {
			if !slices.ContainsFunc(owned, func(got any) bool { return equality.Semantic.DeepEqual(unpack(got.(client.Object)), want) }) {
				t.Errorf("%s did not come back as it was", want.Name)
			}
		}
		runtime.GC() // which takes the unpacked ones
	}
}

func BenchmarkCachedPod(b *testing.B) {
	const pods = 2000
	live := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	before := live()
	all := fillByPages(b, pods, func(i int) *corev1.Pod { return runningPod(b, "shop", i) }).List()
	kept := live() - before
	for b.Loop() {
		unpack(all[0].(*packed).DeepCopyObject().(client.Object))
	}
	b.ReportMetric(kept/pods, "kept-B/pod")
}
