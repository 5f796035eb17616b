// Package htmlpage has what snug's HTML pages share: the style, the content security policy and the tiles of a saving.
package htmlpage

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"math"
	"strings"
	"sync"
	"unicode"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/terminal"
	"github.com/snug-k8s/snug/internal/words"
)

//go:embed page.css
var pageStyle string

// Template parses markup when it is first needed. It drops the line breaks and indents, which would be repeated for every container.
func Template(markup string) func() *template.Template {
	return sync.OnceValue(func() *template.Template {
		var compact strings.Builder
		for line := range strings.Lines(markup) {
			compact.WriteString(strings.TrimSpace(line))
		}
		return template.Must(template.New("page").Funcs(template.FuncMap{"count": words.Count, "name": breakable}).Parse(compact.String()))
	})
}

// longestWord fits a phone's width. Only a longer one is broken where it has no separator.
const longestWord = 30

// breakable escapes text, and lets a line break after a slash, a dot or an underscore, as it does after a hyphen.
func breakable(text string) template.HTML {
	var b strings.Builder
	run, last := 0, ' '
	for _, r := range text {
		if run >= longestWord || strings.ContainsRune("/._", last) && unicode.IsLetter(r) {
			b.WriteString("<wbr>")
			run = 0
		}
		b.WriteString(template.HTMLEscapeString(string(r)))
		if run, last = run+1, r; r == ' ' || r == '-' || r == '\n' {
			run = 0
		}
	}
	return template.HTML(b.String())
}

// A Head is a page's style and script, and the policy that allows nothing else.
type Head struct {
	Policy string
	Style  template.CSS
	Script template.JS
}

// NewHead takes a script of snug's own, or "".
func NewHead(script string) Head {
	// A browser hashes the text after it has made the line ends LF.
	style, script := strings.ReplaceAll(pageStyle, "\r", ""), strings.ReplaceAll(script, "\r", "")
	policy := fmt.Sprintf("default-src 'none'; style-src '%s'; script-src '%s'; img-src data:; "+
		"base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'", digest(style), digest(script))
	return Head{policy, template.CSS(style), template.JS(script)}
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}

// Write writes a whole page, or nothing.
func Write[Page any](w io.Writer, t *template.Template, page Page) error {
	var b bytes.Buffer
	if err := t.Execute(&b, page); err != nil {
		return err
	}
	// Escaping leaves the characters that reorder text, and those that a terminal obeys.
	_, err := io.WriteString(w, terminal.Text(b.String())+"\n")
	return err
}

// A Tile is one of the figures at the top of a page.
type Tile struct{ Label, Value, Unit, Detail, Tone string }

// SavingTiles show the money, the cores and the memory. The kind is a word such as "Estimated".
func SavingTiles(kind string, s gitops.Saving, prices gitops.Prices) []Tile {
	amount := Typeset(fmt.Sprintf("%.2f", math.Abs(s.PerMonth)))
	money := Tile{Label: kind + " saving", Value: amount, Unit: prices.Currency, Detail: "a month, in reserved capacity", Tone: "good"}
	if s.PerMonth < 0 {
		money.Label, money.Tone = kind+" cost", ""
	}
	at := func(price float64, unit string) string {
		return fmt.Sprintf("at %v %s a %s-month", price, prices.Currency, unit)
	}
	return []Tile{
		money,
		{Label: "CPU requests", Value: Typeset(words.Signed(-s.Cores)), Unit: "cores", Detail: at(prices.CoreMonth, "core")},
		{Label: "Memory requests", Value: Typeset(words.Signed(-s.GiB)), Unit: "GiB", Detail: at(prices.GiBMonth, "GiB")},
	}
}

// Typeset gives a decimal number a true minus sign, and commas between its thousands.
func Typeset(number string) string {
	digits := strings.IndexAny(number, "0123456789")
	for i := strings.Index(number, ".") - 3; i > digits; i -= 3 {
		number = number[:i] + "," + number[i:]
	}
	return strings.Replace(number, "-", "−", 1)
}
