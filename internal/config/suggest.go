package config

import (
	"fmt"
	"strings"

	"github.com/snug-k8s/snug/internal/words"
)

// suggest names the nearest known word or, if none is near, all of them.
func suggest(word string, known []string) string {
	if best := words.Nearest(word, known); best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "use " + oneOf(known)
}

func oneOf(names []string) string {
	last := len(names) - 1
	if last < 1 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:last], ", ") + " or " + names[last]
}
