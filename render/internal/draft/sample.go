package draft

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
)

const (
	// sampleSize failures in a row, spread evenly, leave little chance that more than a few of the others would pass.
	sampleSize = 12
	// minToSample is the number of items below which trying each costs little more than the sample.
	minToSample = 2 * sampleSize
)

// An alike is a suspect that can tell which others do the same to another container.
type alike interface{ Likeness() string }

var (
	lastKey = regexp.MustCompile(`((requests|limits)[./])?\w*$`)
	digits  = regexp.MustCompile(`\d+`)
)

// KeyOf returns the end of a site's path, such as requests.cpu.
func KeyOf(s Site) string { return lastKey.FindString(s.ID()) }

// sample adds to bad each large set of alike items of which a sample all fail, with the same error but for its numbers.
//
// A render that breaks shows one fault and names no item, so nothing but a render for each could tell more.
// An item that is dropped is never written, so the cost of a wrong guess is a hold, and its text says that it is one.
func sample[T comparable](ctx context.Context, items []T, try func([]T) error, bad map[T]error) {
	if len(items) < minToSample {
		return
	}
	var order []string
	sets := map[string][]T{}
	for _, item := range items {
		if a, ok := any(item).(alike); ok {
			likeness := a.Likeness()
			if sets[likeness] == nil {
				order = append(order, likeness)
			}
			sets[likeness] = append(sets[likeness], item)
		}
	}
	var doubted [][]T
	rest := slices.Clone(items)
	for _, likeness := range order {
		if set := sets[likeness]; len(set) >= minToSample && ctx.Err() == nil && try(set[:1]) != nil {
			doubted = append(doubted, set)
			rest = slices.DeleteFunc(rest, func(item T) bool { return any(item).(alike).Likeness() == likeness })
		}
	}
	if len(doubted) == 0 {
		return
	}
	good := Bisect(ctx, rest, try, bad) // An item may need one of these, as a request needs its limit.
	for _, set := range doubted {
		sampleSet(set, func(item T) error { return try(append(slices.Clip(good), item)) }, bad)
	}
}

func sampleSet[T comparable](set []T, try func(T) error, bad map[T]error) {
	var first error
	tried := map[T]error{}
	for i := range sampleSize {
		at := i * (len(set) - 1) / (sampleSize - 1)
		if at%2 != i%2 && i < sampleSize-1 { // so that it does not fall on every second item only
			at++
		}
		err := try(set[at])
		first, tried[set[at]] = cmp.Or(first, err), err
		if err == nil || digits.ReplaceAllString(err.Error(), "") != digits.ReplaceAllString(first.Error(), "") {
			return
		}
	}
	guess := fmt.Errorf("%w (so it was with each of %d edits like this one, which was not tried itself)", first, sampleSize)
	for _, item := range set {
		bad[item] = cmp.Or(tried[item], guess)
	}
}
