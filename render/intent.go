package render

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"

	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/size"
)

// An intent is what a set of settings should change, and the rules for what may follow from that.
type intent struct {
	after  map[*target]size.Resources
	dials  map[string][]*dial // by app, those that should turn
	places map[appPlace]bool
}

type appPlace struct{ app, place string }

func newIntent(s *scope, after map[*target]size.Resources) *intent {
	in := &intent{after: after, dials: map[string][]*dial{}, places: map[appPlace]bool{}}
	for app, dials := range s.dials {
		for _, d := range dials {
			if result, ok := after[d.target]; ok && slices.Contains(d.current.Diff(result), d.field) {
				in.dials[app] = append(in.dials[app], d)
				in.places[appPlace{app, object.Difference{Object: d.object, Path: d.path}.Place()}] = true
			}
		}
	}
	return in
}

func (in *intent) edits(app string) bool { return len(in.dials[app]) > 0 }

// arrived checks that each dial of the app shows its new amount.
func (in *intent) arrived(app string, v view) error {
	for _, d := range in.dials[app] {
		want := in.after[d.target]
		if got, err := d.field.Resource().Parse(v.read(d)); err != nil || got != want.Get(d.field) {
			return fmt.Errorf("%s of %s renders as %.40q and not as %s", d.field, d.target, v.read(d), want.Text(d.field))
		}
	}
	return nil
}

// covers reports whether the difference is one that was asked for, or a quantity that is only spelled another way.
func (in *intent) covers(app string, diff object.Difference) bool {
	if in.places[appPlace{app, diff.Place()}] {
		return true
	}
	if n := len(diff.Path); in.edits(app) && n > 3 && diff.Path[n-3].Key == "resources" {
		before, errBefore := size.CPU.Parse(object.Text(diff.Old))
		after, errAfter := size.CPU.Parse(object.Text(diff.New))
		return errBefore == nil && errAfter == nil && before == after
	}
	return false
}

var (
	digest       = regexp.MustCompile(`\b[0-9a-f]{32,}\b`)
	nameHash     = regexp.MustCompile(`-[2456789bcdfghkmt]{10}$`) // Kustomize's alphabet
	checksumKey  = regexp.MustCompile(`(?i)checksum|hash|sha\d*\b|digest`)
	numberInText = regexp.MustCompile(`(?i)\d+(\.\d+)?(e\+\d+)?([kmgt]i?b?)?`)
)

// explains reports whether a difference follows from a right edit of the app.
func (in *intent) explains(app string, diff object.Difference) bool {
	if !in.edits(app) || len(diff.Path) == 0 {
		return false
	}
	last := diff.Path[len(diff.Path)-1].Key
	under := func(keys ...string) bool {
		return slices.ContainsFunc(diff.Path, func(s object.Step) bool { return slices.Contains(keys, s.Key) })
	}
	switch {
	case under("annotations", "labels") && (sameExcept(digest, diff) || checksumKey.MatchString(last)):
		return true
	case (last == "name" || last == "secretName") && sameExcept(nameHash, diff):
		return true
	case diff.Object.Kind == "ConfigMap" && under("data"):
		return sameExcept(numberInText, diff) // a heap or a pool derived from the size
	case !in.inEditedPod(app, diff):
		return false
	case last == "env":
		return reflect.DeepEqual(withoutDerived(diff.Old), withoutDerived(diff.New))
	default:
		return under("env", "args", "command") && sameExcept(numberInText, diff)
	}
}

func (in *intent) inEditedPod(app string, diff object.Difference) bool {
	return slices.ContainsFunc(in.dials[app], func(d *dial) bool { return d.object == diff.Object })
}

// sameExcept reports whether both values are text that differs only where the pattern matches.
func sameExcept(pattern *regexp.Regexp, diff object.Difference) bool {
	before, after := object.Text(diff.Old), object.Text(diff.New)
	return before != "" && after != "" && pattern.ReplaceAllString(before, "#") == pattern.ReplaceAllString(after, "#")
}

// withoutDerived drops the variables that charts add once a container has a size.
func withoutDerived(env any) []any {
	list, _ := env.([]any)
	var rest []any
	for _, item := range list {
		name := object.NameOf(item)
		if name != "GOMEMLIMIT" && name != "GOMAXPROCS" && object.Keys("valueFrom", "resourceFieldRef").Get(item) == nil {
			rest = append(rest, item)
		}
	}
	return rest
}
