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
	// Rooms are known for the quotas that have a status, as live objects do.
	Rooms []QuotaRoom
	// FixedTargets says that the autoscalers cannot be edited, whatever the policy.
	FixedTargets bool

	kedaHPAs     map[string]string // the name of the HPA that each ScaledObject creates
	scopedQuotas []string
}

// A QuotaRoom is what a ResourceQuota has left: its hard amounts less the used ones.
type QuotaRoom struct {
	Name string
	Left size.Resources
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
			c.addQuota(o.GetName(), spec, object(o.Object).child("status").child("used"))
		default:
			if a, ok := autoscalerFrom(id, o); ok {
				c.Autoscalers = append(c.Autoscalers, a)
				c.addKEDA(a, spec)
			}
		}
	}
	slices.SortStableFunc(c.Autoscalers, compareAutoscalers)
	return c
}

func (c *Constraints) addKEDA(a Autoscaler, spec object) {
	if a.Kind != kindKEDA {
		return
	}
	if c.kedaHPAs == nil {
		c.kedaHPAs = map[string]string{}
	}
	c.kedaHPAs[a.Name] = cmp.Or(spec.child("advanced").child("horizontalPodAutoscalerConfig").text("name"), "keda-hpa-"+a.Name)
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
func (c *Constraints) addQuota(name string, spec, used object) {
	if len(spec.list("scopes")) > 0 || spec.child("scopeSelector") != nil {
		c.scopedQuotas = append(c.scopedQuotas, name)
		return
	}
	hard, taken, room := quotaAmounts(spec.child("hard")), quotaAmounts(used), QuotaRoom{Name: name}
	for _, f := range size.Fields() {
		if hard.Has(f) {
			lessen(&c.Quota, f, hard.Text(f))
		}
		if hard.Has(f) && taken.Has(f) {
			room.Left = room.Left.With(f, max(hard.Get(f)-taken.Get(f), 0))
		}
	}
	if room.Left != (size.Resources{}) {
		c.Rooms = append(c.Rooms, room)
	}
}

func quotaAmounts(list object) (r size.Resources) {
	for _, f := range size.Fields() {
		lessen(&r, f, list.text(string(f)))
		if !f.IsLimit() {
			lessen(&r, f, list.text(string(f.Resource())))
		}
	}
	return r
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
