package words

import (
	"math"
	"strconv"

	"github.com/snug-k8s/snug/size"
)

// Amount writes an amount for a person. It is [size.Resource.Format], except that memory which
// was written as a fraction stays one: "1.3Gi", and not "1395864372". It parses to the same amount.
func Amount(r size.Resource, amount int64) string {
	text := r.Format(amount)
	if r != size.Memory || amount%size.Mi == 0 {
		return text
	}
	for _, unit := range []struct {
		bytes int64
		name  string
	}{{size.Gi, "Gi"}, {size.Mi, "Mi"}} {
		const thousandths = 1000 // nobody writes more digits
		fraction := strconv.FormatFloat(math.Round(thousandths*float64(amount)/float64(unit.bytes))/thousandths, 'f', -1, 64) + unit.name
		if parsed, err := r.Parse(fraction); err == nil && parsed == amount && len(fraction) < len(text) {
			return fraction
		}
	}
	return text
}

// Value returns a field as an [Amount], or "" if it is not set.
func Value(r size.Resources, f size.Field) string {
	if !r.Has(f) {
		return ""
	}
	return Amount(f.Resource(), r.Get(f))
}
