package recommend

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/snug-k8s/snug/size"
)

// heapOverhead allows for stacks, code and buffers outside a runtime's heap.
const heapOverhead = 1.25

// rushRatio is how far above its p90 a daily rush must be for it to be the container's real work.
const rushRatio = 4

// floors stop a decrease part of the way. They never raise a value. One with no text does not apply.
var floors = []struct {
	code string
	find func(*move) (amount int64, text string)
}{
	{CodeBusyDays, busyDays},
	{CodeBusyDays, dailyRush},
	{CodeCPUSurge, lastingSurge},
	{CodeStartupPeak, watchedStart},
	{CodeHeap, declaredHeap},
}

// busyDays keeps a long weekend from erasing the working week.
func busyDays(m *move) (int64, string) {
	if m.res != size.CPU {
		return 0, ""
	}
	busy := millis(m.busy)
	return m.buffered(busy), fmt.Sprintf("CPU is quieter of late, but its p90 is %s on its busy days, so the request stays above that.", m.res.Format(busy))
}

// dailyRush protects a worker that does its work in an hour or two a day, which a p90 does not see.
func dailyRush(m *move) (int64, string) {
	rush := millis(m.rush)
	if m.res != size.CPU || rush < rushRatio*m.buffered(millis(m.usual)) {
		return 0, ""
	}
	return m.buffered(rush), fmt.Sprintf("CPU is quiet for most of the day, but reaches %s for an hour or more on a usual day, so the request is not lowered below that.", m.res.Format(rush))
}

func lastingSurge(m *move) (int64, string) {
	if !m.surging() {
		return 0, ""
	}
	return m.buffered(millis(m.surge)), fmt.Sprintf("CPU has stayed at %s or more for half an hour, so the request stays above that.", m.res.Format(millis(m.surge)))
}

// startupShare of the start-up peak makes a start on a full node at most four times slower, which a probe's retries usually allow.
const startupShare = 0.25

// watchedStart keeps enough CPU for a container that a liveness probe would kill if it started slowly.
func watchedStart(m *move) (int64, string) {
	if m.res != size.CPU || m.spec.LivenessProbe == nil || m.spec.StartupProbe != nil {
		return 0, ""
	}
	peak := millis(m.history.StartupCPU)
	return scale(peak, startupShare), fmt.Sprintf(
		"CPU reaches %s at start-up under a liveness probe, so the request stays at a quarter of that. Add a startupProbe to save more.", m.res.Format(peak))
}

func declaredHeap(m *move) (int64, string) {
	if m.res != size.Memory {
		return 0, ""
	}
	heap, setting := m.heap()
	if heap == 0 {
		return 0, ""
	}
	return scale(heap, heapOverhead), fmt.Sprintf("%s lets the heap grow to %s, so memory stays above that. Lower the heap first to save more.", setting, measured(m.res, heap))
}

var heapSettings = []struct {
	pattern *regexp.Regexp
	unit    int64 // of a number with no suffix
}{
	{regexp.MustCompile(`(?:-Xmx|-XX:MaxHeapSize=)(\d{1,12})([kKmMgG]?)\b`), 1},
	{regexp.MustCompile(`\bGOMEMLIMIT=(\d{1,12})([KMG]?)i?B?\b`), 1},
	{regexp.MustCompile(`--max[-_]old[-_]space[-_]size[= ](\d{1,7})()\b`), size.Mi},
}

var heapShare = regexp.MustCompile(`-XX:MaxRAMPercentage=(\d{1,3}(?:\.\d+)?)`)

var heapUnits = map[string]int64{"k": size.Ki, "m": size.Mi, "g": size.Gi}

// heap returns the declared heap: for a pod's own resources, that of all its containers.
func (c *container) heap() (total int64, settings string) {
	var all []string
	for _, part := range c.parts() {
		if heap, setting := heapOf(part.spec); heap > 0 {
			total, all = total+heap, append(all, setting)
		}
	}
	return total, strings.Join(all, " with ")
}

func (c *container) heapFollowsLimit() bool {
	return slices.ContainsFunc(c.parts(), func(part *container) bool { return heapFollowsLimit(part.spec) })
}

// feedsHeap reports whether a higher limit would only grow the heap, and so ask for the next raise.
func (m *move) feedsHeap() bool {
	return m.res == size.Memory && m.kills == 0 && m.rule.Max == 0 && !m.isBudget() && m.heapFollowsLimit()
}

// heapOf returns the largest heap that the command, arguments or environment declare.
func heapOf(c *corev1.Container) (heap int64, setting string) {
	text := settingsOf(c)
	for _, s := range heapSettings {
		for _, found := range s.pattern.FindAllStringSubmatch(text, -1) {
			n, _ := strconv.ParseFloat(found[1], 64)
			n *= float64(max(s.unit, heapUnits[strings.ToLower(found[2])]))
			if usable(float32(n)) && int64(n) > heap {
				heap, setting = int64(n), found[0]
			}
		}
	}
	// The JVM ignores a share when it is given a size.
	if found := heapShare.FindStringSubmatch(text); found != nil && heap == 0 {
		percent, _ := strconv.ParseFloat(found[1], 64)
		return scale(size.FromRequirements(c.Resources).Get(size.LimitMemory), min(percent, 100)/100), found[0]
	}
	return heap, setting
}

func heapFollowsLimit(c *corev1.Container) bool {
	return strings.Contains(settingsOf(c), "MaxRAMPercentage") || slices.ContainsFunc(c.Env, func(e corev1.EnvVar) bool {
		return e.ValueFrom != nil && e.ValueFrom.ResourceFieldRef != nil && e.ValueFrom.ResourceFieldRef.Resource == string(size.LimitMemory)
	})
}

func settingsOf(c *corev1.Container) string {
	words := slices.Concat(c.Command, c.Args)
	for _, e := range c.Env {
		words = append(words, e.Name+"="+e.Value)
	}
	return strings.Join(words, " ")
}
