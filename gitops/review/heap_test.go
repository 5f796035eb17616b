package review_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/review"
	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

func TestAReviewOfAManagedHeapsEditIsSilent(t *testing.T) {
	for _, base := range []string{"130m 4Gi", "130m 4Gi - 4Gi", "130m 4Gi 130m 4Gi", "130m 2Gi - 4Gi"} {
		for _, heap := range []int{512, 1024, 3072, 4096} {
			s := newScene(base, field(fmt.Sprintf("args: [-Xmx%dm]", heap)))
			s.policy.Heap, s.policy.Memory.Limit = recommend.HeapManage, recommend.LimitManage
			files := s.files(t, s.base)
			plan, err := gitops.Build(t.Context(), files, s.options())
			expect.NoError(t, err)
			head := fstest.MapFS{"api.yaml": {Data: plan.Change().Files[0].New}}
			result, err := review.Run(t.Context(), review.Options{Options: s.options(), Base: files, Head: head})
			expect.NoError(t, err)
			if c := plan.Containers[0]; len(c.Heaps) != 1 || len(result.Remarks()) > 0 {
				t.Errorf("%s to %v with %v: %v", base, c.Proposed, c.Heaps, result.Remarks())
			}
			want := fmt.Sprintf("heap %s → %sMi", size.Memory.Format(int64(heap)*size.Mi), strings.TrimSuffix(plan.Containers[0].Heaps[0].To, "m"))
			if text := review.Markdown(result, 0); !strings.Contains(text, want) {
				t.Errorf("%s: no %q in\n%s", base, want, text)
			}
		}
	}
}

func TestAChangeToAHeapAloneIsListed(t *testing.T) {
	base, head := newScene("130m 4Gi - 4Gi", field("args: [-Xmx3g]")), newScene("130m 4Gi - 4Gi", field("args: [-Xmx1g]"))
	result, err := review.Run(t.Context(), review.Options{Options: base.options(), Base: base.files(t, base.base), Head: head.files(t, head.base)})
	expect.NoError(t, err)
	expect.Equal(t, len(result.Changes), 1)
	expect.Contains(t, review.Markdown(result, 0), "heap 3Gi → 1Gi")
}
