package helm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"helm.sh/helm/v4/pkg/chart/common"
	"sigs.k8s.io/yaml"

	"github.com/snug-k8s/snug/render/internal/memo"
)

// maxSequence is far above the replica counts and port ranges that charts loop over.
const maxSequence = 1_000_000

// boundedFuncs replaces the template functions in which a wrong number could take all the memory,
// or keep a cancelled render going. It also adds the depth checks, and a faster deepCopy and toYaml.
func boundedFuncs(ctx context.Context, depth *depthLimit) template.FuncMap {
	untilStep := func(start, stop, step int) ([]int, error) {
		numbers := []int{}
		for i := start; step > 0 && i < stop || step < 0 && i > stop; i += step {
			if len(numbers) == maxSequence {
				return nil, errors.New("a sequence of more than a million numbers")
			}
			numbers = append(numbers, i)
		}
		return numbers, ctx.Err()
	}
	return template.FuncMap{
		"snugText":     depth.text,
		"snugName":     depth.name,
		"deepCopy":     deepCopy,
		"mustDeepCopy": deepCopy,
		"toYaml":       func(value any) string { return toYAML(depth.cache, value) },
		"untilStep":    untilStep,
		"until":        func(count int) ([]int, error) { return untilStep(0, count, cmp.Compare(count, 0)) },
		"repeat": func(count int, text string) (string, error) {
			if count > maxOutput/max(len(text), 1) {
				return "", errOutput
			}
			return strings.Repeat(text, count), ctx.Err()
		},
	}
}

// toYAML is Helm's function, which also goes by way of JSON and hides errors. Between two renders few of its arguments change.
func toYAML(cache *memo.Cache, value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		return ""
	}
	text, _ := memo.Get(cache, "toYaml", data, func(data []byte) (string, error) {
		text, err := yaml.JSONToYAML(data)
		return strings.TrimSuffix(string(text), "\n"), err
	})
	return text
}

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
			copied[i], err = deepCopy(item)
			if err != nil {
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
		copied[key], err = deepCopy(value)
		if err != nil {
			return nil, err
		}
	}
	return copied, nil
}
