package config

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// suggest names the nearest known word or, if none is near, all of them.
func suggest(word string, known []string) string {
	word = strings.ToLower(word[:min(len(word), 64)])
	// A swap of two letters costs two edits; longer words may have more wrong.
	best, least := "", max(2, len(word)/3)+1
	for _, k := range known {
		if d := levenshtein.ComputeDistance(word, strings.ToLower(k)); d < least && d < len(k) {
			best, least = k, d
		}
	}
	if best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "use " + oneOf(known)
}

func oneOf(words []string) string {
	last := len(words) - 1
	if last < 1 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:last], ", ") + " or " + words[last]
}
