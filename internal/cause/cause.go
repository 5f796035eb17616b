// Package cause groups messages that have one cause, though they differ in names, paths and numbers.
package cause

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/snug-k8s/snug/internal/convert"
)

// Few is how many messages of one cause are still shown each, since each names its own place.
const Few = 3

const blank = "_"

var (
	// Quotes and brackets hold names, and the words of servers and templates.
	aside = regexp.MustCompile(`"[^"\n]*"|\([^()\n]*\)|\[[^\[\]\n]*\]`)
	// A word with a digit, or with a separator inside, is a name, a path or a number.
	particular = regexp.MustCompile(`\S*(\d|\w[-/._]\w)\S*|\b(cpu|memory)\b`)
	named      = regexp.MustCompile(`\b(app|application|chart|cluster|container|deployment|kustomization|namespace|` +
		`\w*(release|job|autoscaler)|(stateful|daemon)set) \S+`)
)

// Of returns what is left of a message without its particulars. Names are those of what it is about, which may be plain words.
func Of(message string, names ...string) string {
	own := strings.FieldsFunc(strings.ToLower(strings.Join(names, "/")), func(r rune) bool { return r == '/' })
	parts := strings.Split(aside.ReplaceAllString(strings.ToLower(strings.Join(strings.Fields(message), " ")), blank), ": ")
	var kept []string
	for i, part := range parts {
		words := strings.Fields(particular.ReplaceAllString(named.ReplaceAllString(part, blank), blank))
		for n, word := range words {
			if slices.Contains(own, strings.Trim(word, ".,;'")) {
				words[n] = blank
			}
		}
		// An error starts with where it happened, as in "repository chart version: file:line: cause".
		const longestPlace = 3
		isPlace := i < len(parts)-1 && (len(words) == 1 || len(words) <= longestPlace && slices.Contains(words, blank))
		if !isPlace {
			kept = append(kept, strings.FieldsFunc(strings.Join(words, " "), func(r rune) bool { return !unicode.IsLetter(r) })...)
		}
	}
	return strings.Join(kept, " ")
}

// Group returns the items that have the same key, in their order. The largest group comes first.
func Group[T any](items []T, key func(T) string) [][]T {
	groups := gather(items, convert.Slice(items, key), func(string) bool { return true })
	slices.SortStableFunc(groups, func(a, b []T) int { return cmp.Compare(len(b), len(a)) })
	return groups
}

// Common is [Group], but leaves each item by itself unless more than a [Few] share its key. Groups stand where their first item stood.
func Common[T any](items []T, key func(T) string) [][]T {
	keys, counts := convert.Slice(items, key), map[string]int{}
	for _, k := range keys {
		counts[k]++
	}
	return gather(items, keys, func(k string) bool { return counts[k] > Few })
}

// gather takes each item's key, and joins the items of those keys that joins accepts.
func gather[T any](items []T, keys []string, joins func(key string) bool) (groups [][]T) {
	index := map[string]int{}
	for i, k := range keys {
		if _, seen := index[k]; !seen || !joins(k) {
			index[k], groups = len(groups), append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], items[i])
	}
	return groups
}

// Once returns the messages, with the first of a common cause standing for the others.
func Once(messages []string) []string {
	var said []string
	for _, group := range Common(messages, func(message string) string { return Of(message) }) {
		text := group[0]
		if len(group) > 1 {
			text = AndMore(text, len(group)-1)
		}
		said = append(said, text)
	}
	return said
}

// AndMore ends a message with the count of those that it stands for.
func AndMore(message string, others int) string {
	return fmt.Sprintf("%s. The same goes for %d more.", strings.TrimSuffix(message, "."), others)
}
