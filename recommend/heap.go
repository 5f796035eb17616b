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

// A Heap is what a container's command, arguments and environment say of its runtime's heap.
type Heap struct {
	// Bytes is the largest size that is declared, or 0, and Setting is what declares it.
	Bytes   int64
	Setting string
	// FollowsLimit says that the heap is sized from the memory limit at start-up.
	FollowsLimit bool
}

// HeapOf reads the settings of the JVM, Go and Node.js.
func HeapOf(c *corev1.Container) Heap {
	bytes, setting := heapOf(c)
	return Heap{bytes, setting, heapFollowsLimit(c)}
}

// heapOverhead allows for stacks, code and buffers outside a runtime's heap.
const heapOverhead = 1.25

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

func derivedHeap(m *move) string {
	if m.res != size.Memory || m.to.limit == m.from.limit || !m.heapFollowsLimit() {
		return ""
	}
	if m.to.limit > m.from.limit {
		if !m.feedsHeap() {
			return ""
		}
		return fmt.Sprintf("%s, but the heap is sized from the limit and would fill a larger one too. Raise it by hand, or set memory.max to be raised up to that.", m.would())
	}
	return fmt.Sprintf("%s, but the heap is sized from the limit and would shrink with it. Lower it by hand.", m.would())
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
