package forgeapi

import (
	"regexp"
	"strings"

	"github.com/snug-k8s/snug/internal/markdown"
)

// A Suggestion offers to replace one line of a pull request's head.
type Suggestion struct {
	Path string
	Line int    // 0 in an earlier one whose line GitHub has seen change
	Text string // the new line or lines, with no final newline
	Body string // Markdown shown above it
}

var suggestionBlock = regexp.MustCompile("(?s)^(.*?)\n*`{3,}suggestion\n(.*)\n`{3,}$")

func (s Suggestion) markdown() string {
	return s.Body + "\n\n" + strings.TrimSuffix(markdown.Block("suggestion", s.Text+"\n"), "\n")
}

// appendSuggestion adds a review comment to list, if it holds a suggestion.
func appendSuggestion(list []Suggestion, path string, line int, body string) []Suggestion {
	m := suggestionBlock.FindStringSubmatch(body)
	if m == nil {
		return list
	}
	return append(list, Suggestion{Path: path, Line: line, Body: m[1], Text: m[2]})
}

// reviewBody is there because GitHub requires one.
const reviewBody = "snug suggests these values, from observed usage."
