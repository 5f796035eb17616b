package helm

import (
	"context"
	"fmt"
	"regexp"
	"runtime"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/engine"

	"github.com/snug-k8s/snug/render/internal/spec"
)

// maxFrames allows about a hundred nested calls of tpl; charts nest two or three.
const maxFrames = 2000

var nestedCall = regexp.MustCompile(`\{\{[^}]*\b(tpl|template)\s`)

// checkRecursion refuses a value that passes itself to tpl. Helm bounds include
// but not tpl, and a stack overflow ends the process. The few releases with a
// value that could do so get a trial render, in which such values watch the stack.
func (r *release) checkRecursion(ctx context.Context, h *spec.Helm, values any) error {
	if !hasNestedCall(values) {
		return nil
	}
	scope, err := r.scope(h)
	if err != nil {
		return err
	}
	watch(scope["Values"])
	endless := false
	tooDeep := fmt.Errorf("%s: a value passes itself to tpl without end; remove the self-reference", r.origin(r.chart).dir)
	funcs := boundedFuncs(ctx)
	funcs["snugDepth"] = func() (string, error) {
		if runtime.Callers(maxFrames, make([]uintptr, 1)) > 0 {
			endless = true
			return "", tooDeep
		}
		return "", nil
	}
	// Any other failure is for the real render to report.
	_, _ = engine.Engine{CustomTemplateFuncs: funcs}.RenderWithContext(ctx, r.chart, scope)
	if endless {
		return tooDeep
	}
	return nil
}

func hasNestedCall(values any) bool {
	found := false
	mapStrings(values, func(text string) string {
		found = found || nestedCall.MatchString(text)
		return text
	})
	return found
}

func watch(values any) {
	mapStrings(values, func(text string) string {
		if nestedCall.MatchString(text) {
			return "{{snugDepth}}" + text
		}
		return text
	})
}

// mapStrings replaces each string in a tree of values, in place.
func mapStrings(value any, change func(string) string) any {
	switch value := value.(type) {
	case string:
		return change(value)
	case common.Values:
		mapStrings(value.AsMap(), change)
	case map[string]any:
		for key, child := range value {
			value[key] = mapStrings(child, change)
		}
	case []any:
		for i, child := range value {
			value[i] = mapStrings(child, change)
		}
	}
	return value
}
