package prove

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/snug-k8s/snug/render/internal/inventory"
	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/tree"
)

// This file has the rules for what may change besides the resources, because it follows from them.

var (
	digest         = regexp.MustCompile(`\b[0-9a-f]{32,}\b`)
	checksumKey    = regexp.MustCompile(`(?i)checksum|hash|sha\d*\b|digest`)
	digitsInText   = regexp.MustCompile(`\d+(\.\d+)?(e\+\d+)?`)
	quantityInText = regexp.MustCompile(digitsInText.String() + `[A-Za-z]*`)
)

// aboutEqual is the factor within which two ratios count as one. It allows for the rounding of small numbers, and units differ by 1000.
const aboutEqual = 4

// explains reports whether a difference follows from a right edit of the app.
func (in *intent) explains(n *tree.Node, diff object.Difference) bool {
	for _, b := range slices.AppendSeq(slices.Collect(maps.Values(in.Bumps)), maps.Values(in.HeapBumps)) {
		if n.Read(b.File) && showsVersion(diff) {
			return true
		}
	}
	app := n.Name
	if !in.edited[app] || len(diff.Path) == 0 {
		return false
	}
	last := diff.Path[len(diff.Path)-1].Key
	switch {
	case under(diff, "annotations", "labels") && (sameExcept(digest, diff) || checksumKey.MatchString(last)):
		return true
	case (last == "name" || last == "secretName") && sameExcept(object.NameHash, diff):
		return true
	case in.withoutHeaps != nil: // What a template derives from a heap may be any program's setting.
		return slices.ContainsFunc(in.withoutHeaps.follows[app], func(other object.Difference) bool { return reflect.DeepEqual(other, diff) })
	case last == "env" && in.inEditedPod(app, diff):
		return reflect.DeepEqual(withoutDerived(diff.Old), withoutDerived(diff.New))
	default:
		return in.mayDerive(app, diff) && in.onlyDigitsMove(app, diff)
	}
}

func under(diff object.Difference, keys ...string) bool {
	return slices.ContainsFunc(diff.Path, func(s object.Step) bool { return slices.Contains(keys, s.Key) })
}

func (in *intent) inEditedPod(app string, diff object.Difference) bool {
	return slices.ContainsFunc(in.fields[app], func(f *inventory.ResourceField) bool { return f.Object == diff.Object })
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

// onlyDigitsMove reports whether the texts differ only in numbers that could follow from the app's edit.
// -Xmx512m must not become -Xmx832mi, or -Xmx1m for 1Gi, and a count of workers not 0.25 or 0.
func (in *intent) onlyDigitsMove(app string, diff object.Difference) bool {
	if !sameExcept(digitsInText, diff) {
		return false
	}
	numbers := func(value any) []string { return digitsInText.FindAllString(object.Text(value), -1) }
	return slices.EqualFunc(numbers(diff.Old), numbers(diff.New), func(before, after string) bool {
		if before == after {
			return true
		}
		from, _ := strconv.ParseFloat(before, 64)
		to, _ := strconv.ParseFloat(after, 64)
		return from > 0 && to > 0 && (isFraction(before) || !isFraction(after)) && !in.ignoresUnit(app, diff, to/from)
	})
}

// isFraction is false for a large whole number that a template has printed with an exponent.
func isFraction(number string) bool {
	return strings.Contains(number, ".") && !strings.Contains(number, "e")
}

// ignoresUnit reports whether a number changes by the ratio of an edited value's digits rather than of its amount,
// as when a template takes the 1 of 1Gi for megabytes.
func (in *intent) ignoresUnit(app string, diff object.Difference, ratio float64) bool {
	near := func(a, b float64) bool { return a < b*aboutEqual && b < a*aboutEqual }
	for _, s := range in.settings[app] {
		for _, f := range s.Fields {
			reaches := f.App == app && (f.Object == diff.Object || diff.Object.Kind == "ConfigMap")
			if !reaches || s.Value.Bare || s.Stays != "" || f.Current.Get(f.Field) == 0 {
				continue
			}
			digits := digitsOf(s.Value.Text) / digitsOf(f.Text)
			amounts := float64(s.Amount) / float64(f.Current.Get(f.Field))
			if near(ratio, digits) && !near(digits, amounts) {
				return true
			}
		}
	}
	return false
}

func digitsOf(quantity string) float64 {
	number, _ := object.SplitQuantity(quantity)
	value, _ := strconv.ParseFloat(number, 64)
	return value
}

// mayDerive reports whether a difference is in a place for a heap or a pool that is derived from the size.
func (in *intent) mayDerive(app string, diff object.Difference) bool {
	return diff.Object.Kind == "ConfigMap" && under(diff, "data") || in.inEditedPod(app, diff) && under(diff, "env", "args", "command")
}

// A unitError is a failed proof that another spelling of the same amount may pass.
type unitError struct{ error }

// A strayError is a failed proof that no value would pass which shows in that place.
type strayError struct {
	error
	diff *object.Difference
}

// unexplained returns the error for a difference that does not follow from a right edit.
func (in *intent) unexplained(app string, diff object.Difference) error {
	err := fmt.Errorf("app %s also changes in %s", app, diff)
	switch {
	case !in.mayDerive(app, diff):
		return strayError{err, &diff}
	case sameExcept(quantityInText, diff):
		return unitError{err}
	}
	return err
}

// FollowsFor returns what else changes in the container's workload, and in its app outside the other edited workloads.
func (p *Proof) FollowsFor(c *inventory.Container) []string {
	var places []string
	for _, diff := range p.follows[c.App] {
		elsewhere := false
		for _, other := range p.changing[c.App] {
			elsewhere = elsewhere || (other.DefinedIn != c.DefinedIn && other.Object == diff.Object)
		}
		if !elsewhere && (len(p.Bumps)+len(p.HeapBumps) == 0 || !showsVersion(diff)) {
			places = append(places, diff.String())
		}
	}
	return places
}
