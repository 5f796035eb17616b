package recommend

import (
	"fmt"
	"strconv"
)

// An object is part of a manifest of any API version. What is absent or of another type reads as empty.
type object map[string]any

func (o object) child(key string) object {
	child, _ := o[key].(map[string]any)
	return child
}

func (o object) list(key string) []object {
	items, _ := o[key].([]any)
	list := make([]object, len(items))
	for i, item := range items {
		list[i], _ = item.(map[string]any)
	}
	return list
}

func (o object) text(key string) string {
	if o[key] == nil {
		return ""
	}
	return fmt.Sprint(o[key])
}

func (o object) number(key string) int {
	n, _ := strconv.Atoi(o.text(key))
	return n
}
