// Package markdown keeps untrusted names and messages as text in GitHub's, GitLab's and
// Gitea's Markdown: they start no markup, link, mention or table cell.
package markdown

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/snug-k8s/snug/internal/terminal"
)

// wordJoiner is invisible. Forges look for mentions and references after they
// have undone backslash escapes, so only a character in between stops them.
const wordJoiner = "&#8288;"

// oneLine returns s on one line, without control or direction-changing characters.
func oneLine(s string) string {
	s = strings.Map(func(r rune) rune {
		if terminal.IsControl(r) {
			return ' '
		}
		return r
	}, s)
	return strings.Join(strings.Fields(s), " ")
}

// Text escapes s for use in a paragraph, heading, list item or table cell.
func Text(s string) string {
	s = oneLine(s)
	var b strings.Builder
	for i, r := range s {
		before, after := s[:i], s[i+1:]
		switch {
		case r == '<':
			b.WriteString("&lt;")
		case r == '>':
			b.WriteString("&gt;")
		case r == '&' && startsReference(r, after):
			b.WriteString("&amp;" + wordJoiner)
		case startsReference(r, after):
			b.WriteString(string(r) + wordJoiner)
		case r == '&':
			b.WriteString("&amp;")
		case r == '@':
			b.WriteString("@" + wordJoiner)
		case r == '#':
			b.WriteString(`\#` + wordJoiner)
		case r == ':' && after != "" && after[0] != ' ', // a URL or an emoji
			r == '.' && strings.HasSuffix(strings.ToLower(before), "www"):
			b.WriteString(wordJoiner + string(r))
		case strings.ContainsRune("\\`*_[]|~$", r), opensBlock(before, r, after):
			b.WriteString(`\` + string(r))
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// startsReference reports whether GitLab could read a merge request (!1), an epic (&1) or a milestone (%1, %name or %"a name").
func startsReference(r rune, after string) bool {
	next, _ := utf8.DecodeRuneInString(after)
	return (r == '!' || r == '&' || r == '%') && unicode.IsDigit(next) || r == '%' && (unicode.IsLetter(next) || next == '"')
}

// opensBlock reports whether r would start a list, a rule or a heading's underline.
func opensBlock(before string, r rune, after string) bool {
	if before == "" {
		return r == '-' || r == '+' || r == '='
	}
	return (r == '.' || r == ')') && (after == "" || after[0] == ' ') && strings.Trim(before, "0123456789") == ""
}

// Code returns s as a code span, which is safe in a table cell too. There a
// pipe shows as it is; elsewhere it shows with a backslash before it.
func Code(s string) string {
	s = oneLine(s)
	if s == "" {
		return ""
	}
	s = strings.ReplaceAll(strings.ReplaceAll(s, `\|`, `\ |`), "|", `\|`)
	ticks := fence(s, 1)
	if len(ticks) > 1 {
		s = " " + s + " "
	}
	return ticks + s + ticks
}

// Block returns text as a fenced code block that text cannot end, without control characters.
func Block(language, text string) string {
	text = terminal.Text(text)
	ticks := fence(text, 3)
	return ticks + language + "\n" + strings.TrimSuffix(text, "\n") + "\n" + ticks + "\n"
}

// Row returns one table row of cells that are already Markdown.
func Row(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

// Header returns the first two rows of a table.
func Header(cells ...string) string {
	return Row(cells...) + strings.Repeat("|---", len(cells)) + "|\n"
}

// fence returns more backticks than s has in a row.
func fence(s string, least int) string {
	run := 0
	for _, r := range s {
		if r != '`' {
			run = 0
			continue
		}
		run++
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

// Destination returns a URL that cannot end the link or table cell that it is in.
func Destination(url string) string {
	escape := strings.NewReplacer(" ", "%20", "(", "%28", ")", "%29", "<", "%3C", ">", "%3E", "|", "%7C", `\`, "%5C", "`", "%60")
	return escape.Replace(oneLine(url))
}
