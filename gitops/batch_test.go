package gitops_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/batch"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// twoBatches returns more workloads than a batch holds. Each uses another amount of memory.
func twoBatches() (fstest.MapFS, gitops.UsageFunc) {
	var manifests strings.Builder
	loads := map[string]load{}
	for i := range batch.Containers + 1 {
		name := fmt.Sprintf("w%03d", i)
		manifests.WriteString(deployment(name, "{requests: {cpu: 120m, memory: 512Mi}}"))
		loads[name] = load{0.1, float32(300 + i)}
	}
	return plain(manifests.String()), steady(loads)
}

func TestBriefHistoryChangesNoDecision(t *testing.T) {
	files, read := twoBatches()
	var asked []int
	counted := func(ctx context.Context, cluster string, ids []size.WorkloadID, end time.Time) (map[size.WorkloadID]*recommend.Usage, error) {
		asked = append(asked, len(ids))
		return read(ctx, cluster, ids, end)
	}
	whole, brief := build(t, files, gitops.Options{Usage: read}), build(t, files, gitops.Options{Usage: counted, BriefHistory: true})
	if !reflect.DeepEqual(asked, []int{batch.Containers, 1}) || len(whole.Files) == 0 {
		t.Fatalf("asked for %v workloads, and edited %v", asked, whole.Files)
	}
	for i, want := range whole.Containers {
		got := brief.Containers[i]
		if got.Proposed != want.Proposed || !reflect.DeepEqual(got.Reasons, want.Reasons) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
		if want.History.Containers["app"].Memory == nil || got.History.Containers != nil {
			t.Fatalf("%s should have columns in History by default, and only then", got.Name)
		}
		if !reflect.DeepEqual(got.ReadHistory(), want.History) || want.ReadHistory() != want.History {
			t.Fatalf("%s has another history", got.Name)
		}
	}
	own := brief.Containers[0]
	if own.History = new(recommend.Usage); own.ReadHistory() != own.History {
		t.Error("a history that the program has set does not count")
	}
}

func TestAFailedBatchFailsItsCluster(t *testing.T) {
	files, read := twoBatches()
	down := errors.New("down")
	failing := func(ctx context.Context, cluster string, ids []size.WorkloadID, end time.Time) (map[size.WorkloadID]*recommend.Usage, error) {
		if len(ids) == 1 {
			return nil, down
		}
		return read(ctx, cluster, ids, end)
	}
	if _, err := gitops.Build(t.Context(), files, gitops.Options{Usage: failing, At: end}); !errors.Is(err, down) {
		t.Errorf("got %v", err)
	}
}
