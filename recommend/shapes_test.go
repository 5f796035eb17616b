package recommend

import (
	"cmp"
	"flag"
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/snug-k8s/snug/size"
)

var shapeSeeds = flag.Uint64("shape-seeds", 1000, "how many pods are decided under the settings that shape values; hpa: tune gets 30% as many")

// seedsUpTo returns the seeds that once failed, and then the first n.
func seedsUpTo(n uint64, pinned ...uint64) []uint64 {
	for seed := range n {
		pinned = append(pinned, seed)
	}
	return pinned
}

func (s *scene) equal()       { s.policy.CPU.Limit, s.policy.Memory.Limit = LimitEqual, LimitEqual }
func (s *scene) equalMemory() { s.policy.Memory.Limit = LimitEqual }
func (s *scene) wholeCores()  { s.policy.CPUStep = 1000 }
func (s *scene) autopilot() {
	s.policy.MinMemoryPerCore, s.policy.MaxMemoryPerCore = size.Gi, 6656*size.Mi
}

func changes(decisions []Decision) bool {
	return slices.ContainsFunc(decisions, func(d Decision) bool { return d.Action == Change })
}

// waitAt holds further cuts once the CPU request has some value, as an unverified change does.
func waitAt(s *scene, cpu string) func(string, size.Resource) Merged {
	return func(string, size.Resource) Merged {
		if s.Pod.Containers[0].Resources.Requests.Cpu().String() != cpu {
			return Merged{}
		}
		return Merged{Wait: Reason{CodeUnverified, "the last cut is not verified."}}
	}
}

func each(sets ...func(*scene)) func(*scene) {
	return func(s *scene) {
		for _, set := range sets {
			set(s)
		}
	}
}

// Unless a case says otherwise, usage asks for 130m and 256Mi.
func TestSettingsThatShapeValues(t *testing.T) {
	equal, equalMemory, cores, autopilot := (*scene).equal, (*scene).equalMemory, (*scene).wholeCores, (*scene).autopilot
	uses := func(cores, mebibytes float64) func(*scene) {
		return func(s *scene) { s.CPU, s.Memory = flat(cores), flat(mebibytes*(1<<20)) }
	}
	args := func(arg string) func(*scene) { return func(s *scene) { s.Pod.Containers[0].Args = []string{arg} } }
	noCFS := func(s *scene) { s.Throttled = nil }
	othersHaveCFS := func(s *scene) { s.Usage.Gaps = []Gap{{Signal: SignalThrottling, Container: "app", Length: Window}} }
	twoDays := func(s *scene) { s.only(2 * stepsADay) }
	hpa := beside(kindHPA, "scaleTargetRef: {kind: Deployment, name: api}")
	retarget := func(percent int) func(*scene) {
		return func(s *scene) { s.scaled(UtilizationTarget{size.CPU, "", percent}) }
	}
	for _, tc := range []struct {
		name, current string
		set           func(*scene)
		want, code    string
	}{
		{"equal", "1 1Gi 2 2Gi", equal, "130m 256Mi 130m 256Mi", CodeLimitEqual},
		{"equal from nothing", "", equal, "130m 256Mi 130m 256Mi", CodeLimitEqual},
		{"equal adds a limit to a request that fits", "130m 300Mi", equalMemory, "130m 300Mi - 300Mi", CodeLimitEqual},
		{"equal lowers only the limit", "130m 300Mi - 2Gi", equalMemory, "130m 300Mi - 300Mi", CodeLimitEqual},
		{"a request too near the peak is no limit", "130m 210Mi", equalMemory, "130m 256Mi - 256Mi", CodeLimitEqual},
		{"equal covers the CPU peak", "130m 256Mi", each(equal, func(s *scene) { s.CPU[9] = 0.5 }), "600m 256Mi 600m 256Mi", CodeLimitEqual},
		{"equal covers the heap", "130m 256Mi", each(equalMemory, args("-Xmx1g")), "130m 1280Mi - 1280Mi", CodeLimitEqual},
		{"a first limit would size the heap", "130m 256Mi", each(equalMemory, args("-XX:MaxRAMPercentage=50")), "130m 256Mi", CodeHeap},
		{"a first limit takes history", "130m 256Mi", each(equalMemory, twoDays), "130m 256Mi", CodeLittleHistory},
		{"meanwhile the request rises", "130m 128Mi - 1Gi", each(equalMemory, twoDays), "130m 256Mi - 1Gi", CodeLittleHistory},
		{"a first limit takes seen kills", "130m 256Mi", each(equalMemory, func(s *scene) { s.OOMKnown = false }), "130m 256Mi", CodeLimitUnseen},
		{"no limit after a kill without one", "130m 128Mi", each(equalMemory, func(s *scene) { s.kill(0) }), "130m 256Mi", CodeOOMKilled},
		{"no throttling is seen without a limit", "130m 256Mi", each(equal, func(s *scene) { s.Throttled = nil }), "130m 256Mi 130m 256Mi", CodeLimitEqual},
		{"a throttled limit stays", "130m 256Mi 1 256Mi", each(equal, func(s *scene) { s.Throttled = flat(0.5) }), "130m 256Mi 1 256Mi", CodeThrottled},
		{"equal, killed", "130m 512Mi - 512Mi", each(equalMemory, func(s *scene) { s.kill(512) }), "130m 640Mi - 640Mi", CodeOOMKilled},
		{"a max too low for a limit", "130m 210Mi - 1Gi", each(equalMemory, func(s *scene) { s.policy.Memory.Max = 210 * size.Mi }), "130m 210Mi - 1Gi", CodeBelowUse},
		{"an HPA holds only the request", "1 256Mi 2 256Mi", each(equal, hpa), "1 256Mi 1 256Mi", CodeHPA},
		{"equal leaves room under a target", "2 256Mi 4 256Mi", each(equal, retarget(30)), "800m 256Mi 800m 256Mi 30>75", CodeTargetRange},
		{"a running pod keeps its class", "1 1Gi 2 2Gi", each(equal, (*scene).live), "130m 256Mi 2 2Gi", CodeCPUUnused},
		{"a running pod stays equal", "1 1Gi - 1Gi", each(equalMemory, (*scene).live), "130m 256Mi - 256Mi", CodeLimitEqual},
		{"a first limit that is read", "130m 256Mi - 256Mi", each(equal, func(s *scene) {
			ref := &corev1.EnvVarSource{ResourceFieldRef: &corev1.ResourceFieldSelector{Resource: "limits.cpu"}}
			s.Pod.Containers[0].Env = []corev1.EnvVar{{Name: "WORKERS", ValueFrom: ref}}
		}), "130m 256Mi - 256Mi", CodeValueRead},

		{"step", "4 256Mi", cores, "1 256Mi", CodeCPUUnused},
		{"off the step", "200m 256Mi", cores, "1 256Mi", CodeCPUStep},
		{"step and min", "4 256Mi", each(cores, func(s *scene) { s.policy.CPU.Min = 1200 }), "2 256Mi", CodeCPUUnused},
		{"step and max", "1 256Mi", each(cores, uses(4, 200), func(s *scene) { s.policy.CPU.Max = 2500 }), "2 256Mi", CodeAtMax},
		{"exclusive cores", "4 1Gi 4 1Gi", each(cores, equal, uses(1.2, 200)), "2 256Mi 2 256Mi", CodeLimitEqual},
		{"exclusive cores have no quota", "4 256Mi 4 256Mi", each(cores, equal, noCFS, othersHaveCFS), "1 256Mi 1 256Mi", CodeLimitEqual},
		{"no container has CFS series", "4 256Mi 4 256Mi", each(cores, equal, noCFS), "4 256Mi 4 256Mi", CodeLimitUnseen},
		{"some pods have a quota", "4 256Mi 4 256Mi", each(cores, equal, othersHaveCFS), "4 256Mi 4 256Mi", CodePartialData},
		{"no step says that cores are exclusive", "4 256Mi 4 256Mi", each(equal, noCFS, othersHaveCFS), "4 256Mi 4 256Mi", CodePartialData},
		{"a Burstable pod has a quota", "4 256Mi 4", each(cores, noCFS, othersHaveCFS), "4 256Mi 4", CodePartialData},
		{"use that hovers under a step", "2 256Mi", each(cores, uses(0.87, 200)), "2 256Mi", CodeWithinBand},
		{"use that hovers over it", "1 256Mi", each(cores, uses(0.9, 200)), "1 256Mi", CodeWithinBand},
		{"no step fits the limit", "500m 256Mi 800m", cores, "500m 256Mi 800m", CodeCPUStep},
		{"maxCut stops at a step", "8 256Mi", each(cores, func(s *scene) { s.policy.MaxCut, s.Merged = 0.3, waitAt(s, "6") }), "6 256Mi", CodeMaxCut},
		{"a step within the target's range", "8 256Mi", each(cores, retarget(30)), "3 256Mi 30>80", CodeTargetRange},

		{"a rounded target makes room", "120m 256Mi 240m 256Mi", each(equal, retarget(90), func(s *scene) {
			s.CPU[9], s.policy.PRGate = 0.7, GateResponsive
			s.Requests = []RequestChange{{Time: now.Add(-Window), Requests: values4("120m 256Mi")}}
		}), "550m 256Mi 550m 256Mi 90>20", CodeTargetRange},
		{"two runs would take the target out of range", "3020m 1Gi", each(cores, retarget(30)), "3020m 256Mi", CodeUnsettled},

		{"memory stays with the cores", "4 8Gi", each(autopilot, uses(1.75, 200)), "2 2Gi", CodeMemoryPerCore},
		{"cores stay with the memory", "4 16Gi", each(autopilot, uses(0.1, 5600)), "1 6656Mi", CodeMemoryPerCore},
		{"too little memory today", "2 256Mi", each(autopilot, uses(1.75, 200)), "2 2Gi", CodeMemoryPerCore},
		{"a held resource counts as it is", "2 4Gi", each(autopilot, hpa), "2 2Gi", CodeMemoryPerCore},
		{"the pod's sums count", "2 256Mi", each(autopilot, uses(1.75, 200), func(s *scene) { s.sidecar(values4("130m 2Gi"), 0.1, 1700) }), "130m 2Gi, 2 256Mi", CodeWithinBand},
		{"one exact ratio", "4 16Gi", each(uses(0.5, 200), func(s *scene) {
			s.policy.MinMemoryPerCore, s.policy.MaxMemoryPerCore = 4*size.Gi, 4*size.Gi
		}), "600m 2458Mi", CodeMemoryPerCore},
		{"a raise that the ratio cannot follow", "130m 512Mi - 512Mi", each(autopilot, hpa, func(s *scene) { s.kill(1024) }), "130m 1280Mi - 1600Mi", CodeMemoryPerCore},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := newScene(values4(tc.current))
			tc.set(s)
			first := Decide(s.Input)
			if got := outline(first); got != tc.want || !slices.ContainsFunc(first, func(d Decision) bool { return has(d, tc.code) }) {
				t.Errorf("got %s, want %s for %s: %v", got, tc.want, tc.code, first[len(first)-1].Reasons)
			}
			s.apply(first)
			if again := Decide(s.Input); changes(again) {
				t.Errorf("a second run changes %s to %s", outline(first), outline(again))
			}
		})
	}
}

func randomShapes(r *rand.Rand) *scene {
	s := randomPod(r)
	one := func(amounts ...int64) int64 { return amounts[r.IntN(len(amounts))] }
	limits := []LimitPolicy{LimitKeep, LimitManage, LimitFixed, LimitEqual, LimitEqual}
	s.policy.CPU.Limit, s.policy.Memory.Limit = limits[r.IntN(5)], limits[r.IntN(5)]
	s.policy.PRGate = []Gate{GateDurable, GateDurable, GateResponsive, GateAggressive}[r.IntN(4)]
	s.policy.CPUStep, s.policy.CPU.Min, s.policy.CPU.Max = one(0, 0, 250, 1000), one(0, 0, 0, 300), one(0, 0, 0, 1100)
	s.policy.Memory.Max = one(0, 0, 0, 512) * size.Mi
	s.policy.MinMemoryPerCore, s.policy.MaxMemoryPerCore = one(0, 0, 1, 4)*size.Gi, one(0, 0, 4096, 6656)*size.Mi
	switch r.IntN(8) {
	case 0:
		s.kill(size.FromRequirements(s.Pod.Containers[0].Resources).Get(size.LimitMemory) / size.Mi)
	case 1:
		s.Usage.Partial = "a store is down"
	case 2:
		s.Memory = flat(3 << 30)
	case 3:
		s.CPU[r.IntN(steps)] = 0.7
	}
	return s
}

func TestAnyShapedPodIsValidAndFinal(t *testing.T) {
	late := []uint64{
		414, 1271, 4219, 4800, 5490, 7017, 9312, 9914, 10226, 10362, 11202, 11498, 11671, 11937, 28497, // a rounded target makes room
		6052, 8549, 8984, 9982, 10910, // memoryPerCore gives up a cut that fits in the end
	}
	var equalled, stepped, balanced int
	for _, seed := range seedsUpTo(*shapeSeeds, late...) {
		s := randomShapes(rand.New(rand.NewPCG(seed, 3)))
		before, first := newPod(s.Input, nil), Decide(s.Input)
		fail := func(what string) {
			t.Helper()
			t.Errorf("seed %d: %s: %s under %+v", seed, what, outline(first), s.policy)
		}
		says := func(code string) bool {
			return slices.ContainsFunc(first, func(d Decision) bool { return has(d, code) })
		}
		s.apply(first)
		after := newPod(s.Input, nil)
		for i, is := range after.changes {
			ch := before.changes[i].startingFrom(before.changes[i].from)
			ch.to = is.from
			own, sum := after.podLevelValues(ch.res), after.requested(ch.res)
			switch {
			case sum > cmp.Or(own.request, own.limit, sum), ch.to.request > cmp.Or(ch.to.limit, ch.to.request):
				fail("the API server would refuse it")
			case ch.to == ch.from, ch.defaulted:
			case s.Usage.Partial != "" && ch.lowers():
				fail("partial data lowered it")
			case ch.rule.Limit == LimitEqual && ch.lowersLimit() && (!ch.to.areEqual() || ch.to.limit < byResource(ch.res, millis(ch.cpu.Peak), int64(ch.memory.Peak))):
				fail("the limit is unsafe")
			case ch.rule.Limit == LimitEqual && ch.from.areEqual() && !ch.to.areEqual():
				fail("it is equal no more")
			case ch.to.request != ch.from.request && !ch.grain().divides(ch.to.request) && (!ch.isPodLevel() || ch.to.request != sum):
				fail("it is off the step")
			case after.total(ch.res) < before.total(ch.res) && after.perCoreNeeds(ch.res) > 0 && ch.rule.Max == 0:
				fail("a cut leaves the ratio")
			case ch.makesEqual():
				equalled++
			case ch.reachesStep():
				stepped++
			}
			if after.perCoreNeeds(ch.res) > 0 && !says(CodeMemoryPerCore) {
				fail("the ratio is not met, and nothing says so")
			} else if before.perCoreNeeds(ch.res) > 0 && after.perCoreNeeds(ch.res) == 0 {
				balanced++
			}
		}
		if again := Decide(s.Input); changes(again) {
			fail("a second run gives " + outline(again))
		}
		if says(CodeUnsettled) {
			t.Logf("seed %d does not settle", seed)
			if slices.Contains(late, seed) {
				fail("it is held")
			}
		}
	}
	if min(equalled, stepped, balanced) < 100 {
		t.Errorf("only %d were made equal, %d stepped and %d balanced", equalled, stepped, balanced)
	}
}
