package snapshot

import (
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

type actuator struct {
	PolicyHashes []string              `json:"policyHashes"`
	Containers   map[string]liveValues `json:"containers,omitempty"`
}

type liveValues struct {
	Target   size.Resources `json:"target,omitzero"`
	Floor    size.Resources `json:"floor,omitzero"`
	Template size.Resources `json:"template,omitzero"`
}

func fromActuator(r *recommend.ActuatorReport) *actuator {
	if r == nil {
		return nil
	}
	return &actuator{r.PolicyHashes, convertValues(r.Containers, func(v recommend.LiveValues) liveValues { return liveValues(v) })}
}

func (a *actuator) report() *recommend.ActuatorReport {
	if a == nil {
		return nil
	}
	return &recommend.ActuatorReport{
		PolicyHashes: a.PolicyHashes,
		Containers:   convertValues(a.Containers, func(v liveValues) recommend.LiveValues { return recommend.LiveValues(v) }),
	}
}

func convertValues[A, B any](from map[string]A, each func(A) B) map[string]B {
	if len(from) == 0 {
		return nil
	}
	to := make(map[string]B, len(from))
	for name, a := range from {
		to[name] = each(a)
	}
	return to
}
