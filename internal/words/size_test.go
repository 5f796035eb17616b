package words

import (
	"testing"

	"github.com/snug-k8s/snug/size"
)

func TestAmountKeepsAFraction(t *testing.T) {
	for text, want := range map[string]string{
		"1.3Gi": "1.3Gi", "0.1Gi": "0.1Gi", "2.125Gi": "2176Mi", "102.4Mi": "0.1Gi", "700.5Mi": "700.5Mi", "1.5Gi": "1536Mi",
		"1.3G": "1300M", "512Ki": "512Ki", "536870913": "536870913", "1": "1", "0": "0",
	} {
		amount, err := size.Memory.Parse(text)
		if got := Value(size.Resources{}.With(size.LimitMemory, amount), size.LimitMemory); err != nil || got != want {
			t.Errorf("%s: got %s, %v; want %s", text, got, err, want)
		}
	}
}
