package helm

import (
	"bytes"
	"errors"
	"regexp"
	"runtime"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/snug-k8s/snug/render/internal/memo"
)

// Helm does not bound tpl, bounds include for each name alone, and a stack overflow
// ends the process. Its tpl cannot be wrapped, so each call is rewritten to pass a
// function that watches the stack, and that rewrites the text given to tpl in turn.

// maxFrames allows about two hundred nested calls; charts nest fewer than twenty.
const maxFrames = 4000

// callsPerCheck spares most calls the walk of the stack, which costs as much as a short template. So many more cannot overflow it.
const callsPerCheck = 16

var errEndless = errors.New("a template or value passes itself to tpl, include or template without end; remove the self-reference")

var (
	// actionToken is a comment, a string, a character, a word, the action's end, or any other byte.
	actionToken = regexp.MustCompile(`(?s)\A(?:/\*.*?\*/|"(?:[^"\\]|\\.)*"|` + "`[^`]*`" +
		`|'(?:[^'\\]|\\.)*'|[\pL\p{Nd}_.$]+|\}\}|.)`)
	// wrappedCall finds a rewritten call in an error, to show the call as its author wrote it.
	wrappedCall = regexp.MustCompile(`\(snug(?:Text|Name) ((?:[^()]|\([^()]*\))*)\)`)
)

// A depthLimit serves the rewritten calls of one render.
type depthLimit struct {
	cache    *memo.Cache
	calls    int
	exceeded bool
	inspect  func(text []byte) // is shown each rewritten text
}

func (d *depthLimit) name(name string) (string, error) {
	d.calls++
	if d.calls%callsPerCheck == 0 && runtime.Callers(maxFrames, make([]uintptr, 1)) > 0 {
		d.exceeded = true
		return "", errEndless
	}
	return name, nil
}

func (d *depthLimit) text(text string) (string, error) {
	wrapped := wrapCallsCached(d.cache, []byte(text))
	d.inspect(wrapped)
	return d.name(string(wrapped))
}

func wrapTemplates(cache *memo.Cache, c *chart.Chart) {
	for _, template := range c.Templates {
		template.Data = wrapCallsCached(cache, template.Data)
	}
}

func wrapCallsCached(cache *memo.Cache, text []byte) []byte {
	if !bytes.Contains(text, []byte("{{")) {
		return text
	}
	out, _ := memo.Get(cache, "wrapped template", text, func(text []byte) ([]byte, error) { return wrapCalls(text), nil })
	return out
}

// wrapCalls rewrites the calls in a template, and keeps its line numbers.
func wrapCalls(text []byte) []byte {
	var out []byte
	for {
		before, rest, found := bytes.Cut(text, []byte("{{"))
		out = append(out, before...)
		if !found {
			return out
		}
		out, text = wrapAction(append(out, "{{"...), rest)
	}
}

// wrapAction moves one action from text to out. It turns `tpl X` into `tpl (snugText X)`,
// `include X` into `include (snugName X)`, and puts a check before `template`.
// So that a render shows which APIs it asks for, `.Capabilities.APIVersions.Has` becomes `snugHas .Capabilities.APIVersions`.
func wrapAction(out, text []byte) (_, rest []byte) {
	var open []int // for each operand being wrapped, its depth in parentheses
	depth, wrapper := 0, ""
	for len(text) > 0 {
		token := string(actionToken.Find(text))
		text = text[len(token):]
		isSpace := token == " " || token == "\t" || token == "\r" || token == "\n"
		endsOperand := isSpace || token == ")" || token == "|" || token == "}}"
		for endsOperand && len(open) > 0 && open[len(open)-1] == depth {
			out, open = append(out, ')'), open[:len(open)-1]
		}
		if wrapper != "" && !isSpace {
			if !endsOperand && token != "-" {
				out, open = append(out, wrapper...), append(open, depth)
			}
			wrapper = ""
		}
		switch token {
		case "tpl":
			wrapper = "(snugText "
		case "include":
			wrapper = "(snugName "
		case "template":
			out = append(out, `snugName ""}}{{`...)
		case "(":
			depth++
		case ")":
			depth--
		case "}}":
			return append(out, token...), text
		}
		if strings.HasSuffix(token, ".Capabilities.APIVersions.Has") && !bytes.HasSuffix(out, []byte(")")) {
			token = " snugHas " + strings.TrimSuffix(token, ".Has")
		}
		out = append(out, token...)
	}
	return out, nil
}
