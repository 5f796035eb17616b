package recommend

import corev1 "k8s.io/api/core/v1"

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
