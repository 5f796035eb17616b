package config

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/snug-k8s/snug/size"
)

// A restartPolicy is one of Kubernetes' own, or noPolicy.
type restartPolicy string

// noPolicy takes back an earlier layer's choice.
const noPolicy restartPolicy = "none"

type resizeSettings struct {
	CPU    restartPolicy `yaml:"cpu" doc:"Whether a change of CPU restarts the container."`
	Memory restartPolicy `yaml:"memory" doc:"Whether a change of memory restarts the container."`
}

// ResizePolicy returns what to add to a container that has no resizePolicy, from
// the same layers as [Config.Policy], which also reports their mistakes.
func (c *Config) ResizePolicy(id size.WorkloadID, annotations map[string]string, container string) []corev1.ContainerResizePolicy {
	layers, err := c.layers(id, annotations, container)
	if err != nil {
		return nil
	}
	var cpu, memory restartPolicy
	for _, s := range layers {
		cpu, memory = cmp.Or(s.ResizePolicy.CPU, cpu), cmp.Or(s.ResizePolicy.Memory, memory)
	}
	return append(cpu.of(corev1.ResourceCPU), memory.of(corev1.ResourceMemory)...)
}

func (p restartPolicy) of(name corev1.ResourceName) []corev1.ContainerResizePolicy {
	if p == "" || p == noPolicy {
		return nil
	}
	return []corev1.ContainerResizePolicy{{ResourceName: name, RestartPolicy: corev1.ResourceResizeRestartPolicy(p)}}
}
