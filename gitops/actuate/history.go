package actuate

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/snug-k8s/snug/gitops/actuate/internal/converge"
	"github.com/snug-k8s/snug/size"
)

// A Change is how one request for one container ended.
type Change struct {
	Time time.Time `json:"time"`
	Mode string    `json:"mode"`
	size.WorkloadID
	Container string         `json:"container"`
	Pod       string         `json:"pod,omitempty"`
	Old       size.Resources `json:"old"`
	New       size.Resources `json:"new"`
	Outcome   string         `json:"outcome"`
}

// History returns the live changes on record, each workload's oldest first, and
// the records that it could not read. It needs only Cluster.
func History(ctx context.Context, opts Options) (changes []Change, unread []error, err error) {
	s, err := openSession(opts)
	if err != nil {
		return nil, nil, err
	}
	var list corev1.ConfigMapList
	if err := s.api.List(ctx, &list, client.InNamespace(s.StateNamespace), client.HasLabels{stateLabel}); err != nil {
		return nil, nil, fmt.Errorf("reading snug's state: %w; check the kubeconfig and --state-namespace", err)
	}
	for _, cm := range list.Items {
		state, err := converge.Decode([]byte(cm.Data[stateKey]))
		if err != nil {
			unread = append(unread, fmt.Errorf("cannot read the history in ConfigMap %s/%s: %w", cm.Namespace, cm.Name, err))
			continue
		}
		if !s.covers(state.Workload.Namespace) {
			continue
		}
		for _, e := range state.History {
			changes = append(changes, Change{e.Time.UTC(), e.Mode, state.Workload, e.Container, e.Pod, e.Old, e.New, e.Outcome})
		}
	}
	return changes, unread, nil
}
