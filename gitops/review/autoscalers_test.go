package review_test

import (
	"fmt"
	"io/fs"
	"slices"
	"testing"

	"github.com/snug-k8s/snug/gitops/review"
	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/recommend"
)

// Two pods use 100m each, of 500m at 80%.
func TestAChangeToARequestOrATargetIsReplayed(t *testing.T) {
	for _, tc := range []struct {
		name, head string
		percent    int
		more       string // metrics
		policy     recommend.HPAPolicy
		severity   review.Severity
		text       string
		cores      float64
	}{
		{"request", "50m 1Gi", 80, "", recommend.HPAHold, review.Warning, "replica-hours go from 672 to 1680", -0.75},
		{"target", "500m 1Gi", 10, "", recommend.HPAHold, review.Warning, "from 400m to 50m a pod", 1},
		{"beyond maxReplicas", "20m 1Gi", 80, "", recommend.HPAHold, review.Risk, "from 4000m to 160m, against a peak of 200m", -0.8},
		{"tuned", "130m 1Gi", 90, "", recommend.HPATune, review.Note, "replica-hours go from 672 to 672", -0.74},
		{"a higher target", "500m 1Gi", 95, "", recommend.HPAHold, review.Note, "from 400m to 475m a pod", 0},
		{"another metric", "50m 1Gi", 80, ", {type: Pods}", recommend.HPATune, review.Warning, "leaves that out, since it also scales", -0.9},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := newScene("500m 1Gi")
			s.history.Pods, s.policy.HPA = slices.Repeat([]uint16{2}, len(s.history.CPU)), tc.policy
			at := func(percent int) {
				s.objects = ""
				object("HorizontalPodAutoscaler", fmt.Sprintf("scaleTargetRef: {kind: Deployment, name: api}, minReplicas: 2, maxReplicas: 10, "+
					"metrics: [{resource: {name: cpu, target: {averageUtilization: %d}}}%s]", percent, tc.more))(s)
			}
			opts := review.Options{Options: s.options()}
			at(80)
			opts.Base = s.files(t, s.base)
			at(tc.percent)
			opts.Head = s.files(t, values(tc.head))
			result, err := review.Run(t.Context(), opts)
			expect.NoError(t, err)
			remarks := result.Remarks()
			i := slices.IndexFunc(remarks, func(m review.Remark) bool { return m.Code == review.CodeHPAReplicas })
			if i < 0 || remarks[i].Severity != tc.severity || result.Cost.Cores != tc.cores {
				t.Fatalf("want a %s and %g cores, got\n%s", tc.severity, tc.cores, review.Table(result, false))
			}
			expect.Contains(t, remarks[i].Text, tc.text)
			if onTarget := remarks[i].Line > 14; onTarget != (values(tc.head) == s.base) {
				t.Errorf("the finding is on line %d", remarks[i].Line)
			}
		})
	}
}

// reviewBound reviews a change of the one number in an autoscaler's spec. Four pods use 100m each, of 200m.
func reviewBound(t *testing.T, kind, spec string, from, to int) *review.Result {
	t.Helper()
	s := newScene("200m 1Gi")
	s.history.Pods = slices.Repeat([]uint16{4}, len(s.history.CPU))
	with := func(bound int) fs.FS {
		s.objects = ""
		object(kind, fmt.Sprintf("scaleTargetRef: {kind: Deployment, name: api}, "+spec, bound))(s)
		return s.files(t, s.base)
	}
	result, err := review.Run(t.Context(), review.Options{Options: s.options(), Base: with(from), Head: with(to)})
	expect.NoError(t, err)
	return result
}

func TestAChangeToMaxReplicasAloneIsReviewed(t *testing.T) {
	const (
		hpa  = "minReplicas: 2, maxReplicas: %d, metrics: [{resource: {name: cpu, target: {averageUtilization: 50}}}]"
		keda = "maxReplicaCount: %d, triggers: [{type: kafka}]"
	)
	for _, tc := range []struct {
		kind, spec string
		most       int
		want       string
		cores      float64
	}{
		{"HorizontalPodAutoscaler", hpa, 2, "risk", -0.4},
		{"HorizontalPodAutoscaler", hpa, 6, "note", 0},
		{"HorizontalPodAutoscaler", hpa, 20, "", 0},
		{"ScaledObject", keda, 2, "warning", 0},
	} {
		result := reviewBound(t, tc.kind, tc.spec, 10, tc.most)
		text, got := review.Markdown(result, 0), ""
		for _, m := range result.Remarks() {
			got += string(m.Severity)
		}
		expect.Contains(t, text, fmt.Sprintf("maxReplicas 10 → %d", tc.most))
		if got != tc.want || result.Cost.Cores != tc.cores {
			t.Errorf("%s at %d: want %q and %g cores, got\n%s", tc.kind, tc.most, tc.want, tc.cores, text)
		}
	}
}

// The four pods are at their target, so only a minimum above four adds any.
func TestAChangeToMinReplicasAloneIsReviewed(t *testing.T) {
	const (
		hpa  = "minReplicas: %d, maxReplicas: 10, metrics: [{resource: {name: cpu, target: {averageUtilization: 50}}}]"
		keda = "minReplicaCount: %d, triggers: [{type: kafka}]"
	)
	for _, tc := range []struct {
		kind, spec string
		least      int
		want       string
		cores      float64
	}{
		{"HorizontalPodAutoscaler", hpa, 8, "replica-hours go from", 0.8},
		{"HorizontalPodAutoscaler", hpa, 1, "at least 1 replica, in place of 2", 0},
		{"ScaledObject", keda, 0, "The cost leaves that out", 0},
	} {
		result := reviewBound(t, tc.kind, tc.spec, 2, tc.least)
		expect.Contains(t, review.Markdown(result, 0), fmt.Sprintf("minReplicas 2 → %d", tc.least), "**note**", tc.want)
		expect.Equal(t, result.Cost.Cores, tc.cores)
	}
}
