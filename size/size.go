// Package size holds the vocabulary that every part of snug shares: the CPU and
// memory values of a container, and the name of the workload that runs it.
//
// Amounts are int64: millicores for CPU, bytes for memory.
package size

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Byte units.
const (
	Ki int64 = 1 << 10
	Mi int64 = 1 << 20
	Gi int64 = 1 << 30
)

// maxQuantity keeps every amount, and sums of thousands of them, inside an int64.
const maxQuantity = 1e15

// A Resource is CPU or Memory.
type Resource string

// The resources that snug sizes. It leaves all others alone.
const (
	CPU    Resource = "cpu"
	Memory Resource = "memory"
)

// Request returns the field that holds the resource's request.
func (r Resource) Request() Field { return Field("requests." + r) }

// Limit returns the field that holds the resource's limit.
func (r Resource) Limit() Field { return Field("limits." + r) }

// Parse reads a Kubernetes quantity, rounding up to a millicore or a byte.
func (r Resource) Parse(text string) (int64, error) {
	// The library takes minutes over an exponent such as 1e999999999.
	_, exponent, _ := strings.Cut(strings.ToLower(text), "e")
	if len(text) <= 40 && len(exponent) <= 3 && strings.ContainsAny(text, "0123456789") {
		q, err := resource.ParseQuantity(text)
		if err == nil && q.Sign() >= 0 && q.AsApproximateFloat64() < maxQuantity {
			return r.Amount(q), nil
		}
	}
	example := "250m or 2"
	if r == Memory {
		example = "256Mi or 2Gi"
	}
	return 0, fmt.Errorf("%.40q is not a %s quantity: write it like %s", text, r, example)
}

// Amount converts a quantity to millicores or bytes.
func (r Resource) Amount(q resource.Quantity) int64 {
	if r == CPU {
		return q.MilliValue()
	}
	return q.Value()
}

// Quantity converts an amount to the quantity with the shortest text.
func (r Resource) Quantity(amount int64) resource.Quantity {
	if r == CPU {
		return *resource.NewMilliQuantity(amount, resource.DecimalSI)
	}
	binary := resource.NewQuantity(amount, resource.BinarySI)
	decimal := resource.NewQuantity(amount, resource.DecimalSI)
	if amount%Mi != 0 && len(decimal.String()) < len(binary.String()) {
		return *decimal
	}
	return *binary
}

// Format writes an amount as the API server would ("1", "1536Mi"). Any other
// spelling in Git keeps Argo CD out of sync.
func (r Resource) Format(amount int64) string {
	q := r.Quantity(amount)
	return q.String()
}

// A Field is one of the four values that size a container.
type Field string

// The fields, named as in a plan.
const (
	RequestCPU    Field = "requests.cpu"
	RequestMemory Field = "requests.memory"
	LimitCPU      Field = "limits.cpu"
	LimitMemory   Field = "limits.memory"
)

// Fields returns every field, requests first.
func Fields() [4]Field { return [4]Field{RequestCPU, RequestMemory, LimitCPU, LimitMemory} }

// Section returns "requests" or "limits".
func (f Field) Section() string {
	section, _, _ := strings.Cut(string(f), ".")
	return section
}

// Resource returns the resource that the field sizes.
func (f Field) Resource() Resource {
	_, name, _ := strings.Cut(string(f), ".")
	return Resource(name)
}

// IsLimit reports whether the field is a limit.
func (f Field) IsLimit() bool { return f == LimitCPU || f == LimitMemory }

func (f Field) list(rr *corev1.ResourceRequirements) *corev1.ResourceList {
	if f.IsLimit() {
		return &rr.Limits
	}
	return &rr.Requests
}

// PodLevel stands where a container's name would, for a pod's own
// spec.resources. No container can have this name.
const PodLevel = "(pod)"

// A WorkloadID names a workload within one cluster.
type WorkloadID struct {
	Namespace string `json:"namespace"`
	Kind      string `json:"kind"`
	Name      string `json:"name"`
}

// String returns namespace/Kind/name.
func (id WorkloadID) String() string { return id.Namespace + "/" + id.Kind + "/" + id.Name }

// Compare orders workloads by namespace, name and kind.
func (id WorkloadID) Compare(other WorkloadID) int {
	return cmp.Or(cmp.Compare(id.Namespace, other.Namespace), cmp.Compare(id.Name, other.Name), cmp.Compare(id.Kind, other.Kind))
}
