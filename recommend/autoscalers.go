package recommend

import (
	"cmp"
	"errors"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/snug-k8s/snug/internal/hpa"
	"github.com/snug-k8s/snug/size"
)

// kedaMaxReplicas is what KEDA gives a ScaledObject that sets none.
const kedaMaxReplicas = 100

// autoscalerRules are an autoscaler's bounds and behavior. err says why they and its targets do not tell all that it does.
type autoscalerRules struct {
	spec hpa.Spec
	err  error
	// least and most are the replica bounds, even with err. most is 0 if they are not known.
	least, most int
}

func (c *Constraints) addRules(a Autoscaler, o *unstructured.Unstructured) {
	if c.rules == nil {
		c.rules = map[string]autoscalerRules{}
	}
	spec, err := hpaSpec(a, o)
	declared := object(o.Object).child("spec")
	least, most := minReplicas(a, declared), maxReplicas(a, declared)
	if _, twice := c.rules[a.fullName()]; twice {
		err, most = errors.New("the repository has it twice"), 0
	}
	c.rules[a.fullName()] = autoscalerRules{spec, err, least, most}
}

// MaxReplicas returns the most pods that one of the autoscalers may run, or 0 if that is not known.
func (c Constraints) MaxReplicas(a Autoscaler) int { return c.rules[a.fullName()].most }

// MinReplicas returns the fewest pods that one of the autoscalers runs. It is known only if [Constraints.MaxReplicas] is.
func (c Constraints) MinReplicas(a Autoscaler) int { return c.rules[a.fullName()].least }

func minReplicas(a Autoscaler, spec object) int {
	if a.Kind == kindKEDA {
		return spec.number("minReplicaCount")
	}
	if _, set := spec["minReplicas"]; !set {
		return 1
	}
	return spec.number("minReplicas")
}

func maxReplicas(a Autoscaler, spec object) int {
	if a.Kind == kindKEDA {
		return cmp.Or(spec.number("maxReplicaCount"), kedaMaxReplicas)
	}
	return spec.number("maxReplicas")
}

// hpaSpec reads an HPA, or the one that KEDA makes of a ScaledObject.
func hpaSpec(a Autoscaler, o *unstructured.Unstructured) (hpa.Spec, error) {
	spec, annotations := object(o.Object).child("spec"), object(o.Object).child("metadata").child("annotations")
	least, most, metrics, behavior := minReplicas(a, spec), maxReplicas(a, spec), spec.list("metrics"), spec.child("behavior")
	if a.Kind == kindKEDA {
		metrics = spec.list("triggers")
		behavior = spec.child("advanced").child("horizontalPodAutoscalerConfig").child("behavior")
	}
	others := len(metrics) > len(a.Targets) || len(spec.child("advanced").child("scalingModifiers")) > 0
	for _, t := range a.Targets {
		others = others || t.Resource != size.CPU && t.Resource != size.Memory
	}
	isSet := func(key string) bool { return cmp.Or(annotations.text(key), "false") != "false" }
	const keda, v1 = "autoscaling.keda.sh/paused", "autoscaling.alpha.kubernetes.io/"
	switch {
	case others:
		return hpa.Spec{}, errors.New("it also scales on something other than utilization, which cannot be replayed")
	case isSet(v1+"metrics") || isSet(v1+"behavior"):
		return hpa.Spec{}, errors.New("it has metrics or behavior in an annotation. Write it as autoscaling/v2")
	case isSet(keda) || isSet(keda+"-replicas") || isSet(keda+"-scale-in") || isSet(keda+"-scale-out") || isSet(keda+"-scale-down"):
		return hpa.Spec{}, errors.New("it is paused")
	case most == 0:
		return hpa.Spec{}, errors.New("its maxReplicas is not known")
	}
	var declared *autoscalingv2.HorizontalPodAutoscalerBehavior
	if behavior != nil {
		declared = new(autoscalingv2.HorizontalPodAutoscalerBehavior)
		if runtime.DefaultUnstructuredConverter.FromUnstructured(behavior, declared) != nil {
			return hpa.Spec{}, errors.New("its behavior is not valid")
		}
	}
	// Utilization alone never scales a workload to zero.
	return hpa.NewSpec(cmp.Or(least, 1), most, declared)
}
