package recommend

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/snug-k8s/snug/size"
)

// Constraints are what other objects demand of a workload's values.
type Constraints struct {
	Autoscalers []Autoscaler
	// Min and Max are the LimitRanges' bounds for one container, and PodMax for one pod, held as requests.
	Min, Max, PodMax size.Resources
	// MaxRatio bounds a container's limit over its request.
	MaxRatio map[size.Resource]float64
	// Defaults are what a LimitRange gives a container that sets none.
	Defaults size.Resources
	// Quota is the most that the whole namespace may hold.
	Quota size.Resources
}

// ConstraintsFrom finds a workload's constraints among rendered or live
// objects. An object with no namespace is taken to share the workload's.
func ConstraintsFrom(id size.WorkloadID, objects []*unstructured.Unstructured) Constraints {
	var c Constraints
	for _, o := range objects {
		if o == nil || cmp.Or(o.GetNamespace(), id.Namespace) != id.Namespace {
			continue
		}
		switch spec := object(o.Object).child("spec"); o.GetKind() {
		case "LimitRange":
			for _, item := range spec.list("limits") {
				c.addLimitRange(item)
			}
		case "ResourceQuota":
			c.addQuota(spec)
		default:
			if a, ok := autoscalerFrom(id, o); ok {
				c.Autoscalers = append(c.Autoscalers, a)
			}
		}
	}
	slices.SortStableFunc(c.Autoscalers, compareAutoscalers)
	return c
}

func (c *Constraints) addLimitRange(item object) {
	for _, res := range [...]size.Resource{size.CPU, size.Memory} {
		get := func(key string) string { return item.child(key).text(string(res)) }
		switch item.text("type") {
		case "Pod":
			lessen(&c.PodMax, res.Request(), get("max"))
		case "Container":
			lessen(&c.Max, res.Request(), get("max"))
			// The API server fills in missing defaults in this order.
			lessen(&c.Defaults, res.Limit(), cmp.Or(get("default"), get("max")))
			lessen(&c.Defaults, res.Request(), cmp.Or(get("defaultRequest"), get("default"), get("max"), get("min")))
			if least, err := res.Parse(get("min")); err == nil {
				c.Min = c.Min.With(res.Request(), max(least, c.Min.Request(res)))
			}
			if thousandths, err := size.CPU.Parse(get("maxLimitRequestRatio")); err == nil {
				if c.MaxRatio == nil {
					c.MaxRatio = map[size.Resource]float64{}
				}
				ratio := float64(thousandths) / 1000
				c.MaxRatio[res] = min(ratio, cmp.Or(c.MaxRatio[res], ratio))
			}
		}
	}
}

// addQuota skips a quota with scopes, which may not cover this workload.
func (c *Constraints) addQuota(spec object) {
	if len(spec.list("scopes")) > 0 || spec.child("scopeSelector") != nil {
		return
	}
	hard := spec.child("hard")
	for _, f := range size.Fields() {
		lessen(&c.Quota, f, hard.text(string(f)))
		if !f.IsLimit() {
			lessen(&c.Quota, f, hard.text(string(f.Resource())))
		}
	}
}

// lessen sets a field to a quantity, unless it is lower already or the text is no quantity.
func lessen(r *size.Resources, f size.Field, text string) {
	if amount, err := f.Resource().Parse(text); err == nil && (!r.Has(f) || amount < r.Get(f)) {
		*r = r.With(f, amount)
	}
}

// admit returns a container's values as its pods get them. A request follows
// the container's own limit before any default.
func (c Constraints) admit(r size.Resources) size.Resources {
	admitted := r
	for _, f := range size.Fields() {
		if c.Defaults.Has(f) && !r.Has(f) && !r.Has(f.Resource().Limit()) {
			admitted = admitted.With(f, c.Defaults.Get(f))
		}
	}
	return admitted
}
