package actuate

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// patterns returns the entries of Namespace.
func (o *Options) patterns() []string {
	patterns := strings.Split(o.Namespace, ",")
	for i, p := range patterns {
		patterns[i] = strings.TrimSpace(p)
	}
	slices.Sort(patterns)
	return slices.Compact(patterns)
}

func (o *Options) checkNamespace() error {
	for _, p := range o.patterns() {
		if _, err := path.Match(p, ""); err != nil || p == "" {
			return fmt.Errorf("namespace %q is not a glob or a list: write it like 'shop-*' or shop,billing", o.Namespace)
		}
	}
	return nil
}

func (o *Options) covers(namespace string) bool {
	return slices.ContainsFunc(o.patterns(), func(p string) bool {
		ok, _ := path.Match(p, namespace) // checkNamespace has seen the pattern
		return ok
	})
}

// watched returns the namespaces to list and watch; "" is all. Names that are
// spelled out need no rights in the others.
func (o *Options) watched() []string {
	if strings.ContainsAny(o.Namespace, `*?[\`) {
		return []string{""}
	}
	return o.patterns()
}
