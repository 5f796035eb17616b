// Package words puts numbers, times and lists into sentences, and finds what a typo meant.
package words

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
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

// Signed returns "+1.50" or "-0.25", and "0" for what rounds to it.
func Signed(v float64) string {
	v = math.Round(v*100) / 100
	if v == 0 {
		return "0"
	}
	return fmt.Sprintf("%+.2f", v)
}

// AppIn returns "shop in eu", or "shop" for an app without a cluster.
func AppIn(app, cluster string) string {
	if cluster == "" {
		return app
	}
	return app + " in " + cluster
}

// Nearest returns the known word that word may be a typo of, or "".
func Nearest(word string, known []string) string {
	word = strings.ToLower(word[:min(len(word), 64)])
	// A swap of two letters costs two edits; longer words may have more wrong.
	best, least := "", max(2, len(word)/3)+1
	for _, k := range known {
		if d := levenshtein.ComputeDistance(word, strings.ToLower(k)); d < least && d < len(k) {
			best, least = k, d
		}
	}
	return best
}

// Minute returns "2026-01-31 12:00 UTC".
func Minute(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }
