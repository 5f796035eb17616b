package helm

import (
	"maps"
	"reflect"
	"slices"

	"github.com/Masterminds/sprig/v3"
	"helm.sh/helm/v4/pkg/chart/common"
)

var sprigCopy = sprig.TxtFuncMap()["mustDeepCopy"].(func(any) (any, error))

// deepCopy is Sprig's function without its slow walk, which for `deepCopy .`
// visits each byte of each file in the chart.
func deepCopy(value any) (any, error) {
	var err error
	switch value := value.(type) {
	case nil, string, bool, float64, int64, int:
		return value, nil
	case common.Values:
		copied, err := copyMap(value)
		return common.Values(copied), err
	case map[string]any:
		return copyMap(value)
	case []any:
		copied := slices.Clone(value)
		for i, item := range value {
			if copied[i], err = deepCopy(item); err != nil {
				return nil, err
			}
		}
		return copied, nil
	}
	if reflect.TypeOf(value).ConvertibleTo(reflect.TypeFor[map[string][]byte]()) {
		return value, nil // .Files, which no template function can change
	}
	return sprigCopy(value)
}

func copyMap(values map[string]any) (map[string]any, error) {
	copied := maps.Clone(values)
	for key, value := range values {
		var err error
		if copied[key], err = deepCopy(value); err != nil {
			return nil, err
		}
	}
	return copied, nil
}
