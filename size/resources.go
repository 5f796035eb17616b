package size

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Resources are the requests and limits of one container. The zero value sets
// nothing. Values compare with ==, so 0.5 and 500m are the same.
type Resources struct {
	amount [4]int64
	set    [4]bool
}

func index(f Field) int {
	fields := Fields()
	return slices.Index(fields[:], f)
}

// Get returns a field's amount, or 0 if it is not set.
func (r Resources) Get(f Field) int64 { return r.amount[index(f)] }

// Has reports whether a field is set. An explicit 0 is set.
func (r Resources) Has(f Field) bool { return r.set[index(f)] }

// With returns a copy with one field set.
func (r Resources) With(f Field, amount int64) Resources {
	r.amount[index(f)], r.set[index(f)] = amount, true
	return r
}

// Without returns a copy with one field not set.
func (r Resources) Without(f Field) Resources {
	r.amount[index(f)], r.set[index(f)] = 0, false
	return r
}

// Request returns what the scheduler reserves: the request or, without one, the limit.
func (r Resources) Request(res Resource) int64 {
	if r.Has(res.Request()) {
		return r.Get(res.Request())
	}
	return r.Get(res.Limit())
}

// Text returns a field as a quantity, or "" if it is not set.
func (r Resources) Text(f Field) string {
	if !r.Has(f) {
		return ""
	}
	return f.Resource().Format(r.Get(f))
}

// Diff returns the fields in which other differs.
func (r Resources) Diff(other Resources) []Field {
	var fields []Field
	for i, f := range Fields() {
		if r.amount[i] != other.amount[i] || r.set[i] != other.set[i] {
			fields = append(fields, f)
		}
	}
	return fields
}

// Equal reports whether r == other, for go-cmp and its like.
func (r Resources) Equal(other Resources) bool { return r == other }

// String lists the fields that are set: "requests.cpu=250m limits.memory=1Gi".
func (r Resources) String() string {
	var parts []string
	for _, f := range (Resources{}).Diff(r) {
		parts = append(parts, string(f)+"="+r.Text(f))
	}
	return strings.Join(parts, " ")
}

// Parse reads what [Resources.String] writes.
func Parse(text string) (Resources, error) {
	var r Resources
	for part := range strings.FieldsSeq(text) {
		name, quantity, _ := strings.Cut(part, "=")
		f := Field(name)
		if index(f) < 0 {
			return Resources{}, fmt.Errorf("unknown field %q: use one of %v", name, Fields())
		}
		amount, err := f.Resource().Parse(quantity)
		if err != nil {
			return Resources{}, fmt.Errorf("%s: %w", f, err)
		}
		r = r.With(f, amount)
	}
	return r, nil
}

// FromRequirements takes CPU and memory from a Kubernetes resources block.
func FromRequirements(rr corev1.ResourceRequirements) Resources {
	var r Resources
	for _, f := range Fields() {
		if q, ok := (*f.list(&rr))[corev1.ResourceName(f.Resource())]; ok {
			r = r.With(f, f.Resource().Amount(q))
		}
	}
	return r
}

// Requirements returns the fields that are set as a Kubernetes resources block.
func (r Resources) Requirements() corev1.ResourceRequirements {
	var rr corev1.ResourceRequirements
	for _, f := range (Resources{}).Diff(r) {
		list := f.list(&rr)
		if *list == nil {
			*list = corev1.ResourceList{}
		}
		(*list)[corev1.ResourceName(f.Resource())] = f.Resource().Quantity(r.Get(f))
	}
	return rr
}

// MarshalJSON writes the shape of a Kubernetes resources block.
func (r Resources) MarshalJSON() ([]byte, error) {
	rr := r.Requirements()
	return json.Marshal(struct {
		Requests corev1.ResourceList `json:"requests,omitempty"`
		Limits   corev1.ResourceList `json:"limits,omitempty"`
	}{rr.Requests, rr.Limits})
}

// UnmarshalJSON reads a resources block. A quantity may be a string or a
// number; an unknown key is an error, since plans are edited by hand.
func (r *Resources) UnmarshalJSON(data []byte) error {
	type pair struct{ CPU, Memory json.RawMessage }
	var block struct{ Requests, Limits pair }
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.DisallowUnknownFields()
	if err := dec.Decode(&block); err != nil {
		return fmt.Errorf("resources hold only requests and limits, each with cpu and memory: %w", err)
	}
	*r = Resources{}
	for i, raw := range []json.RawMessage{block.Requests.CPU, block.Requests.Memory, block.Limits.CPU, block.Limits.Memory} {
		if raw == nil || string(raw) == "null" {
			continue
		}
		f := Fields()[i]
		amount, err := f.Resource().Parse(strings.Trim(string(raw), `"`))
		if err != nil {
			return fmt.Errorf("%s: %w", f, err)
		}
		*r = r.With(f, amount)
	}
	return nil
}
