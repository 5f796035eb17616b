// Package words puts numbers and lists into sentences.
package words

import (
	"fmt"
	"strings"
)

// Count returns "1 pod" or "2 pods", for a noun whose plural ends in s.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Some lists at most so many names, and counts the rest.
func Some(names []string, most int) string {
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
