package object

import (
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/snug-k8s/snug/internal/test/expect"
)

func TestADeltaGivesBackExactlyTheOtherObject(t *testing.T) {
	texts := []string{
		`{}`, `{"a": null}`, `{"a": {}}`, `{"a": []}`, `{"a": 1}`, `{"a": 1.5}`, `{"a": "1"}`, `{"b": 1}`, `{"a": 1, "b": null}`,
		`{"a": [1, 2]}`, `{"a": [2, 1]}`, `{"a": [1]}`, `{"a": [null]}`, `{"a": {"": 1}}`,
		`{"a": [{"x": 1, "y": {"z": 1}}, {"x": 2}], "b": {"c": 1}}`, `{"a": [{"x": 3, "y": {"z": 2, "w": 1}}, {"y": 2}], "b": {"c": 2}}`,
		`{"a": [{"x": 4, "y": {"z": 3, "w": 2}}, {"x": 1, "y": {"z": 1}}], "b": {"c": 2, "d": {"x": 1}}}`,
	}
	parse := func(text string) *unstructured.Unstructured {
		o := &unstructured.Unstructured{}
		expect.NoError(t, json.Unmarshal([]byte(text), &o.Object))
		return o
	}
	for _, from := range texts {
		for _, to := range texts {
			before := parse(from)
			delta := NewDelta(before, parse(to))
			if got := delta.Apply(before); !reflect.DeepEqual(got, parse(to)) || !reflect.DeepEqual(before, parse(from)) {
				t.Errorf("from %s to %s: got %v, and left %v", from, to, got, before)
			}
			if same := from == to; (len(delta) == 0) != same || Equal(before.Object, parse(to).Object) != same {
				t.Errorf("%s and %s: the delta is %v, or Equal is wrong", from, to, delta)
			}
		}
	}
}
