package batch

import (
	"fmt"
	"strings"
	"testing"

	"github.com/snug-k8s/snug/size"
)

func TestSplit(t *testing.T) {
	item := func(namespace, name string, tenths int) Item {
		return Item{size.WorkloadID{Namespace: namespace, Name: name}, tenths * Containers / 10}
	}
	for want, items := range map[string][]Item{
		"":                             nil,
		"0/1: a1 a2 b1":                {item("b", "1", 4), item("a", "2", 3), item("a", "1", 3)},
		"0/2: a1; 1/2: b1 b2":          {item("a", "1", 4), item("b", "1", 4), item("b", "2", 4)},
		"0/3: a1; 1/3: b1 b2; 2/3: b3": {item("a", "1", 1), item("b", "1", 5), item("b", "2", 5), item("b", "3", 5)},
		"0/2: a1 a1; 1/2: a2":          {item("a", "1", 8), item("a", "2", 1), item("a", "1", 8)},
		"0/2: a1; 1/2: b1":             {item("a", "1", 30), item("b", "1", 1)},
	} {
		var got []string
		for ctx, batch := range Split(t.Context(), items, func(i Item) Item { return i }) {
			before, count := Position(ctx)
			text := fmt.Sprintf("%d/%d:", before, count)
			for _, i := range batch {
				text += " " + i.Workload.Namespace + i.Workload.Name
			}
			got = append(got, text)
		}
		if got := strings.Join(got, "; "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
