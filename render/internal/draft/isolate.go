package draft

import (
	"context"
	"slices"

	"github.com/snug-k8s/snug/render/internal/inventory"
)

// A suspect is something written to a draft, which may be the cause of a failure.
type suspect interface {
	comparable
	// WrittenFor returns the app that it was written for, if any, and the files that it touches.
	WrittenFor() (app string, files []string)
}

// Isolate runs check on the items, and drops those that make it fail until it
// passes; the last call of check is that pass. It returns the dropped items,
// each with its error. All apps are tried together, so the usual cost is one
// check; a failure costs a few more on only the items that it points to.
func Isolate[T suspect](ctx context.Context, s *inventory.Scope, items []T, check func([]T) []Failure) (map[T]error, error) {
	bad := map[T]error{}
	first := func(subset []T) error {
		if failures := check(subset); len(failures) > 0 {
			return failures[0].Err
		}
		return nil
	}
	for { // Each pass that does not return drops at least one item.
		failures := check(items)
		if len(failures) == 0 || ctx.Err() != nil {
			return bad, ctx.Err()
		}
		if len(items) == 0 {
			return nil, failures[0].Err
		}
		before := len(bad)
		byApp := map[string][]T{}
		for _, item := range items {
			if app, _ := item.WrittenFor(); app != "" {
				byApp[app] = append(byApp[app], item)
			}
		}
		for _, same := range byPlace(failures) {
			open := without(byApp[same[0].App], bad)
			if len(open) == 0 {
				open = inFilesOf(s, without(items, bad), same[0])
			}
			if !attribute(ctx, open, same, check, bad) {
				sample(ctx, open, first, bad)
				Bisect(ctx, without(open, bad), first, bad)
			}
		}
		if len(bad) == before { // they fail only together
			Bisect(ctx, items, first, bad)
		}
		if len(bad) == before { // or only now and then
			for _, item := range items {
				bad[item] = failures[0].Err
			}
		}
		items = without(items, bad)
	}
}

// byPlace groups the failures of each app or file, in the order of their first.
func byPlace(failures []Failure) (groups [][]Failure) {
	index := map[Failure]int{}
	for _, f := range failures {
		place := Failure{App: f.App, File: f.File}
		if _, known := index[place]; !known {
			index[place] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[place]] = append(groups[index[place]], f)
	}
	return groups
}

func without[T comparable](items []T, bad map[T]error) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return bad[item] != nil })
}

// inFilesOf returns the items that touch the failed file, or one that the failed app is made from.
func inFilesOf[T suspect](s *inventory.Scope, items []T, f Failure) []T {
	node := s.Node(f.App)
	return slices.DeleteFunc(items, func(item T) bool {
		_, files := item.WrittenFor()
		return !slices.ContainsFunc(files, func(file string) bool { return file == f.File || (node != nil && node.DependsOn(file)) })
	})
}

// Bisect halves the items until it has found those that make try fail, and adds them to bad. It returns the rest, which pass together.
func Bisect[T comparable](ctx context.Context, items []T, try func([]T) error, bad map[T]error) (good []T) {
	var halve func([]T)
	halve = func(part []T) {
		if len(part) == 0 || ctx.Err() != nil {
			return
		}
		switch err := try(slices.Concat(good, part)); {
		case err == nil:
			good = append(good, part...)
		case len(part) == 1:
			bad[part[0]] = err
		default:
			halve(part[:len(part)/2])
			halve(part[len(part)/2:])
		}
	}
	halve(items)
	return good
}
