package gitops

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/snug-k8s/snug/size"
)

const (
	// Round figures of the order of on-demand cloud machines: enough to rank savings.
	defaultCoreMonth = 23.0
	defaultGiBMonth  = 3.0

	// No node has this much, so a larger request is a typo such as cpu: 10Mi,
	// and was never reserved.
	largestCPU    = 1024 * 1000
	largestMemory = 32 * 1024 * size.Gi
)

// Prices are what reserved capacity costs for a month.
type Prices struct {
	Currency  string  `json:"currency"` // a label, such as USD
	CoreMonth float64 `json:"coreMonth"`
	GiBMonth  float64 `json:"gibMonth"`
}

func (p Prices) orDefault() Prices {
	if p == (Prices{}) {
		return Prices{"USD", defaultCoreMonth, defaultGiBMonth}
	}
	return p
}

// A Saving estimates the reserved capacity that a change frees, over all
// replicas. It is negative for a raise.
type Saving struct {
	Cores    float64 `json:"cores"`
	GiB      float64 `json:"gib"`
	PerMonth float64 `json:"perMonth"`
}

// Add returns the sum of two savings.
func (s Saving) Add(other Saving) Saving {
	return Saving{s.Cores + other.Cores, s.GiB + other.GiB, s.PerMonth + other.PerMonth}.rounded()
}

func (s Saving) rounded() Saving {
	round := func(v, scale float64) float64 { return math.Round(v*scale)/scale + 0 } // + 0 turns -0 into 0
	return Saving{round(s.Cores, 1000), round(s.GiB, 1000), round(s.PerMonth, 100)}
}

func (p Prices) saving(c Container, pod corev1.PodSpec) Saving {
	freed := func(res size.Resource) float64 {
		if implausible(c.Current, res) || !reserves(pod, c.Container, res) {
			return 0
		}
		return float64(c.Current.Request(res)-c.Proposed.Request(res)) * c.Replicas
	}
	cores, gib := freed(size.CPU)/1000, freed(size.Memory)/float64(size.Gi)
	return Saving{cores, gib, cores*p.CoreMonth + gib*p.GiBMonth}.rounded()
}

func implausible(r size.Resources, res size.Resource) bool {
	if res == size.CPU {
		return r.Request(res) > largestCPU
	}
	return r.Request(res) > largestMemory
}

// reserves reports whether the container's request adds to its pod's. A pod's
// own request replaces the sum, and an init container only sets a floor.
func reserves(pod corev1.PodSpec, container string, res size.Resource) bool {
	if container == size.PodLevel {
		return true
	}
	if pod.Resources != nil && size.FromRequirements(*pod.Resources).Has(res.Request()) {
		return false
	}
	return !slices.ContainsFunc(pod.InitContainers, func(c corev1.Container) bool {
		return c.Name == container && (c.RestartPolicy == nil || *c.RestartPolicy != corev1.ContainerRestartPolicyAlways)
	})
}
