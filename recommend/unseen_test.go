package recommend

import (
	"slices"
	"testing"

	"github.com/snug-k8s/snug/size"
)

func TestLimitsStayWhereTheirHarmCannotBeSeen(t *testing.T) {
	for _, current := range []string{"1 2Gi 2 4Gi", "1 2Gi 1 2Gi"} {
		s := newScene(values4(current))
		s.manage()
		if d := Decide(s.Input)[0]; len(d.Current.Diff(d.Proposed)) != len(size.Fields()) {
			t.Fatalf("%s with all metrics: proposed %s, want all four lowered", current, d.Proposed)
		}
		s.OOMKnown, s.Throttled = false, nil
		d := Decide(s.Input)[0]
		if slices.ContainsFunc(d.Current.Diff(d.Proposed), size.Field.IsLimit) {
			t.Errorf("%s: proposed %s, want the limits kept", current, d.Proposed)
		}
		if !slices.ContainsFunc(d.Reasons, func(r Reason) bool { return r.Code == CodeLimitUnseen }) {
			t.Errorf("%s: reasons %v lack %s", current, d.Reasons, CodeLimitUnseen)
		}
	}
}
