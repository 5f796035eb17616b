package actuate

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/snug-k8s/snug/internal/compattest"
	"github.com/snug-k8s/snug/size"
)

// An updateKeeper takes the ConfigMap that a store would send.
type updateKeeper struct {
	client.Writer
	sent *corev1.ConfigMap
}

func (k *updateKeeper) Update(_ context.Context, obj client.Object, _ ...client.UpdateOption) error {
	k.sent = obj.(*corev1.ConfigMap)
	return nil
}

func TestAStoredStateIsReadWhole(t *testing.T) {
	const name = "snug-shop-deployment-api-1b521947bc"
	id, stored := size.WorkloadID{Namespace: "shop", Kind: "Deployment", Name: "api"}, compattest.Read(t, "state-v1.json")
	var api updateKeeper
	holding := func(text string) *store {
		return &store{namespace: "snug", client: &api, maps: map[string]*corev1.ConfigMap{name: {Data: map[string]string{"state.json": text}}}}
	}
	s := holding(stored + "\n") // not as it would be written, so that it is written again
	state, err := s.load(id)
	if err != nil || len(state.History) != 4 || state.Target["app"].Get(size.RequestCPU) != 240 || state.Floor["app"].Get(size.RequestCPU) != 200 {
		t.Fatalf("%v: %+v", err, state)
	}
	if err := s.save(t.Context(), id, state); err != nil {
		t.Fatal(err)
	}
	compattest.Survives(t, stored, api.sent.Data["state.json"])

	_, err = holding(strings.Replace(stored, `"version": 1`, `"version": 2`, 1)).load(id)
	if err == nil || !strings.Contains(err.Error(), "it has version 2, and this snug reads version 1; upgrade snug") {
		t.Errorf("a newer version: %v", err)
	}
}

func TestAStoredJobAnnotationIsReadWhole(t *testing.T) {
	stored := compattest.Read(t, "job-v1.json")
	read := func(text string) (sizing, bool) {
		return sizingOf(&batchv1.Job{ObjectMeta: metav1.ObjectMeta{UID: "9b2e4c1a", Annotations: map[string]string{"snug-k8s.github.io/sized": text}}})
	}
	done, sized := read(stored)
	rewritten, err := json.Marshal(done)
	if err != nil || !sized {
		t.Fatal("the Job would be sized again:", err)
	}
	compattest.Survives(t, stored, string(rewritten))
	if _, sized := read(strings.Replace(stored, `"version":1`, `"version":2`, 1)); !sized {
		t.Error("a Job that a newer snug sized would be sized again")
	}
}
