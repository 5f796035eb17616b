package recommend

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/snug-k8s/snug/size"
)

func TestLimitsStayWhereTheirHarmCannotBeSeen(t *testing.T) {
	for _, current := range []string{"1 2Gi 2 4Gi", "1 2Gi 1 2Gi"} {
		s := newScene(values4(current))
		s.manage()
		if d := Decide(s.Input)[0]; len(d.Current.Diff(d.Proposed)) != 4 {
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

func TestStartUpUnderALivenessProbeKeepsSomeCPU(t *testing.T) {
	s := newScene(values4("2 256Mi"))
	s.StartupCPU = 1.6
	c := &s.Pod.Containers[0]
	c.LivenessProbe = &corev1.Probe{}
	if got := Decide(s.Input)[0].Proposed.Get(size.RequestCPU); got != 400 {
		t.Errorf("with a liveness probe: %dm, want 400m", got)
	}
	c.StartupProbe = &corev1.Probe{}
	if got := Decide(s.Input)[0].Proposed.Get(size.RequestCPU); got >= 200 {
		t.Errorf("with a startup probe too: %dm, want what steady use needs", got)
	}
}
