package recommend

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/snug-k8s/snug/internal/heap"
	"github.com/snug-k8s/snug/internal/podspec"
	"github.com/snug-k8s/snug/internal/words"
	"github.com/snug-k8s/snug/recommend/internal/settings"
	"github.com/snug-k8s/snug/size"
)

// Settings are what a pod's environment, command lines, mounted files and priority say about its
// size. [SettingsFrom] reads them. They hold no text from a Secret.
type Settings struct {
	heaps map[string]heap.Declared // by container; nil in the zero value only
	reads []settings.ResourceRead
	// fixedHeaps say, by container, why its heap cannot be edited.
	fixedHeaps map[string]string
	// placeholder says why the pod is taken to only keep room for others, if it is.
	placeholder string
}

// SettingsFrom resolves a pod's settings as the kubelet would. find returns the ConfigMap, Secret
// or PriorityClass of a name: nothing if it could not be read, an empty object if it is known not
// to exist, and several if it is not known which applies. A nil find reads nothing.
func SettingsFrom(pod *corev1.PodTemplateSpec, find func(kind, name string) []*unstructured.Unstructured) Settings {
	if find == nil {
		find = podspec.NoObjects
	}
	s := Settings{heaps: map[string]heap.Declared{}, placeholder: settings.Placeholder(&pod.Spec, find)}
	for _, c := range podspec.Resolve(pod, find) {
		// Most declare nothing, and a fleet's empty entries would add up.
		if declared := heap.Read(c); !reflect.ValueOf(declared).IsZero() {
			s.heaps[c.Name] = declared
		}
		s.reads = append(s.reads, settings.ResourceReads(&pod.Spec, c, s.heaps[c.Name])...)
	}
	s.findFixedHeaps(pod, find)
	return s
}

// orFrom stands in for settings that the caller did not give.
func (s Settings) orFrom(pod corev1.PodSpec) Settings {
	if s.heaps != nil {
		return s
	}
	return SettingsFrom(&corev1.PodTemplateSpec{Spec: pod}, nil)
}

// A Heap is what a container's settings say of its runtime's heap.
type Heap struct {
	// Bytes is the largest size that is declared, or 0, and Setting is what declares it.
	Bytes   int64
	Setting string
	// FollowsLimit says that the heap is sized from the memory limit at start-up.
	FollowsLimit bool
}

// HeapOf reads the settings of the JVM, Go, Node.js and PostgreSQL that a container's own spec has.
// [Settings.Heap] also knows those in ConfigMaps and Secrets.
func HeapOf(c *corev1.Container) Heap {
	return Settings{}.orFrom(corev1.PodSpec{Containers: []corev1.Container{*c}}).Heap(c)
}

// Heap returns the heap of one of the pod's containers, at the memory limit that c has.
func (s Settings) Heap(c *corev1.Container) Heap {
	declared := s.heaps[c.Name]
	bytes, setting := declared.SizeAt(size.FromRequirements(c.Resources).Get(size.LimitMemory))
	return Heap{bytes, setting, declared.FromLimit() != ""}
}

const (
	// sourcesNamed is how many sources a caveat lists before it counts the rest.
	sourcesNamed = 3

	grantConfigMaps = "Let snug get ConfigMaps in this namespace, as in docs/install.md, or leave the change to the pull request."
)

// heapInfo describes the heap that draws on a container's memory. For pod-level memory it adds up those of all containers.
type heapInfo struct {
	bytes     int64
	setting   string // what declares bytes
	fromLimit string // what sizes the heap from the memory limit, or ""
	unseen    heap.UnseenSetting
	unread    []podspec.Source
	// managed are the sizes that memory.heap: manage moves, or nil.
	managed heap.Sizes
}

func heapInfoOf(c *container) (info heapInfo) {
	var names []string
	for _, part := range c.parts() {
		declared, largest := c.pod.Settings.heaps[part.spec.Name], c.pod.Settings.Heap(part.spec)
		if largest.Bytes > 0 {
			info.bytes += largest.Bytes
			names = append(names, largest.Setting)
		}
		info.fromLimit = cmp.Or(info.fromLimit, declared.FromLimit())
		info.unseen = cmp.Or(info.unseen, declared.Unseen)
		info.unread = append(info.unread, declared.Unread...)
	}
	info.setting = strings.Join(names, " with ")
	if c.policy.Heap == HeapManage {
		info.managed = movableHeap(c)
	}
	return info
}

func (h heapInfo) memoryNeeded() int64 { return scale(h.bytes, heap.Overhead) }

// declaredHeap is the floor that a heap's size sets. That of a managed heap depends on the limit, and is left to fitHeap.
func declaredHeap(ch *change) (int64, string) {
	if ch.heap.bytes == 0 || ch.managesHeap() {
		return 0, ""
	}
	return ch.heap.memoryNeeded(), staysAboveHeap(ch)
}

func staysAboveHeap(ch *change) string {
	return fmt.Sprintf("%s lets the heap grow to %s, so memory stays above that. %s",
		ch.heap.setting, measured(ch.res, ch.heap.bytes), heapRemedy(ch))
}

// firstRequestNeeds returns the shared buffers that a container's first memory request must cover, or 0. CloudNativePG
// refuses less. Any other heap is only a ceiling, which may be set beyond every node, so it raises nothing.
func firstRequestNeeds(ch *change) int64 {
	if ch.res != size.Memory || ch.current.Request(ch.res) > 0 {
		return 0
	}
	return ch.pod.Settings.heaps[ch.spec.Name].SharedBuffers
}

// firstRequestUnderBuffers is for a max, from the policy or a LimitRange, that is too low.
func firstRequestUnderBuffers(ch *change) string {
	if ch.to.request >= firstRequestNeeds(ch) {
		return ""
	}
	return fmt.Sprintf("A first memory request of %s would be less than shared_buffers. Raise memory.max or the LimitRange, or lower that.",
		ch.format(ch.to.request))
}

// heapMayFillRaise reports a raise of memory that no kill calls for and no max would end.
// A heap that is sized from the value would fill it, and so ask for the next raise.
func heapMayFillRaise(ch *change) bool {
	return ch.res == size.Memory && ch.kills == 0 && ch.rule.Max == 0 && !ch.isPodLevel()
}

func heapFromLimit(ch *change) string {
	switch {
	case ch.heap.fromLimit == "":
	case ch.lowersLimit():
		return ch.wouldBut("%s sizes the heap from the limit, so it would shrink too. Lower it by hand.", ch.heap.fromLimit)
	case ch.to.limit > ch.from.limit && heapMayFillRaise(ch):
		return ch.wouldBut("%s sizes the heap from the limit, so it would fill a larger one too. "+
			"Raise it by hand, or set memory.max to be raised up to that.", ch.heap.fromLimit)
	}
	return ""
}

// unseenHeap holds a cut of memory where a setting that may size the heap could not be read.
func unseenHeap(ch *change) string {
	if ch.heap.unseen.Name == "" || !ch.lowers() {
		return ""
	}
	return ch.wouldBut("%s", whyHeapIsUnseen(ch))
}

// whyHeapIsUnseen returns the end of a sentence and a remedy, or "".
func whyHeapIsUnseen(ch *change) string {
	name, source := ch.heap.unseen.Name, ch.heap.unseen.Source
	remedy := "Set it in the pod or in a ConfigMap of this app, with only the secret parts as $(NAME), or lower memory by hand."
	switch {
	case name == "":
		return ""
	case source == podspec.Source{}:
		return "the heap's size is worked out as the container starts (" + name + "). Give the size as a number, or lower memory by hand."
	case ch.pod.Live && source.Kind == podspec.ConfigMap:
		remedy = grantConfigMaps
	}
	return fmt.Sprintf("%s may set the heap, and snug cannot read it from %s. %s", name, source, remedy)
}

// unseenConfigMap is for a Guaranteed pod, whose request cannot go down without its limit.
func unseenConfigMap(ch *change) string {
	why := whyConfigMapIsUnseen(ch)
	if why == "" || ch.to.limit >= ch.from.limit {
		return ""
	}
	return ch.wouldBut("the limit would follow, and %s", why)
}

// whyConfigMapIsUnseen is only for a running pod, since nobody reviews its change.
func whyConfigMapIsUnseen(ch *change) string {
	for _, source := range ch.heap.unread {
		if ch.pod.Live && source.Kind == podspec.ConfigMap {
			return fmt.Sprintf("%s may set the heap, and snug cannot read it. %s", source, grantConfigMaps)
		}
	}
	return ""
}

// A read is the number that a container reads from a request or a limit, before and after a change.
type read struct {
	settings.ResourceRead
	before, after int64
}

// readsOf returns what reads a change's values. A container with no limit of its own reads the pod's.
func readsOf(ch *change) []read {
	var found []read
	for _, r := range ch.pod.Settings.reads {
		inherited := ch.isPodLevel() && r.Field.IsLimit() && r.Declared == 0
		if r.Field.Resource() == ch.res && (r.Container == ch.spec.Name || inherited) {
			found = append(found, read{r, r.Value(ch.from.get(r.Field)), r.Value(ch.to.get(r.Field))})
		}
	}
	return found
}

// burstCPU is the CPU that a managed limit would leave room for.
func burstCPU(ch *change) int64 { return max(ch.lowestLimit(), cpuBurst*ch.buffered(ch.estimate)) }

// whyTooSmall returns the end of a sentence and a remedy, if the change would give the reader a smaller number than it may need.
func (r read) whyTooSmall(ch *change) string {
	remedy := fmt.Sprintf("Give %s a value of its own, or make the change by hand.", r.Name)
	switch {
	case r.after >= r.before:
		return ""
	case r.Declared > 0 && r.after >= r.Value(r.Declared): // A running pod may always go back to what its template has.
		return ""
	case r.CountsThreads() && !ch.pod.Live && r.after >= r.Value(burstCPU(ch)): // A running process would keep its threads.
		return ""
	case ch.pod.Live && !r.InFile:
		remedy = fmt.Sprintf("A running container keeps the old number. Give %s a value of its own, or make the change in Git.", r.Name)
	}
	return fmt.Sprintf("%s reads %s, and would go from %d to %d. %s", r, r.Field, r.before, r.after, remedy)
}

// threadsForBursts keeps a request that GOMAXPROCS is made from high enough to round up to the cores that bursts use.
func threadsForBursts(ch *change) (int64, string) {
	for _, r := range readsOf(ch) {
		if r.CountsThreads() && !r.Field.IsLimit() {
			threads := r.Value(burstCPU(ch))
			return (threads-1)*r.Divisor + 1,
				fmt.Sprintf("%s reads %s and bursts need it to be %d, so the request stays high enough for that.", r, r.Field, threads)
		}
	}
	return 0, ""
}

func valueIsRead(ch *change) string {
	for _, r := range readsOf(ch) {
		switch why := r.whyTooSmall(ch); {
		case why != "":
			return ch.wouldBut("%s", why)
		case r.after > r.before && r.SizesHeap && heapMayFillRaise(ch) && ch.from.request > 0:
			return ch.wouldBut("%s sizes the heap from %s, so it would fill that too. Raise it by hand, or set memory.max.", r, r.Field)
		}
	}
	return ""
}

// keepLimitForSettings stops the cut of a managed limit where the container's settings need it to, and leaves the request free to move.
// A limit that must equal the request is left to the floors and guards.
func keepLimitForSettings(ch *change) {
	for _, keep := range []func(*change){keepLimitAboveHeap, keepLimitOfUnseenHeap, keepLimitThatIsRead} {
		if ch.to.limit < ch.from.limit && !ch.limitIsRequest() {
			keep(ch)
		}
	}
}

// keepLimitAboveHeap matters where the request is under the heap already, so that its floor does not protect the limit.
func keepLimitAboveHeap(ch *change) {
	amount, text := declaredHeap(ch)
	least := min(roundUp(ch.res, amount), ch.from.limit)
	if ch.to.limit >= least {
		return
	}
	ch.to.limit = least
	if !slices.Contains(ch.notes, Reason{CodeHeap, text}) {
		ch.notes = append(ch.notes, Reason{CodeHeap, text})
	}
}

func keepLimitOfUnseenHeap(ch *change) {
	if ch.heap.unseen.Name != "" && ch.to.request < ch.from.request {
		return // unseenHeap holds both, and shows the numbers.
	}
	why := cmp.Or(whyHeapIsUnseen(ch), whyConfigMapIsUnseen(ch))
	if why != "" {
		ch.to.limit = ch.from.limit
		ch.note(CodeHeapUnseen, "The memory limit stays at %s: %s", ch.format(ch.from.limit), why)
	}
}

func keepLimitThatIsRead(ch *change) {
	for _, r := range readsOf(ch) {
		why := r.whyTooSmall(ch)
		if r.Field.IsLimit() && why != "" {
			ch.to.limit = ch.from.limit
			ch.note(CodeValueRead, "The %s limit stays at %s: %s", label(ch.res), ch.format(ch.from.limit), why)
			return
		}
	}
}

// settingsCaveats say what else an accepted change touches, or may.
func settingsCaveats(ch *change) []Reason {
	var reasons []Reason
	add := func(code, format string, args ...any) { reasons = append(reasons, reasonf(code, format, args...)) }
	// An unread source holds nothing: nearly every app takes variables from a Secret, and few keep a heap there.
	var unread []string
	for _, source := range ch.heap.unread {
		if !slices.Contains(unread, source.String()) {
			unread = append(unread, source.String())
		}
	}
	if len(unread) > 0 && ch.lowersLimit() {
		add(CodeSettingsUnread, "snug cannot read %s. If a heap is set there, check that it fits the new limit of %s.",
			words.Some(unread, sourcesNamed), ch.format(ch.to.limit))
	}
	for _, r := range readsOf(ch) {
		switch {
		case ch.from.get(r.Field) == ch.to.get(r.Field):
		case r.before == r.after:
			add(CodeValueRead, "%s reads %s, which still rounds up to %d.", r, r.Field, r.after)
		case ch.pod.Live && !r.InFile:
			add(CodeValueRead, "%s reads %s, and becomes %d only when the container next starts.", r, r.Field, r.after)
		default:
			add(CodeValueRead, "%s reads %s, and goes from %d to %d.", r, r.Field, r.before, r.after)
		}
	}
	return reasons
}
