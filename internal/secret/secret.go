// Package secret keeps credentials out of what snug prints and publishes.
//
// It needs no list of where they come from. [Transport] sees those that go out
// with a request, and hides them in the server's refusal. A [Set] in the
// request's context learns them too, and is the last guard on a command's outputs.
package secret

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/snug-k8s/snug/internal/markdown"
)

// Mask stands where a secret was.
const Mask = "***"

const (
	// shortest is the least length of a secret that is hidden. A shorter one would match parts of ordinary words.
	shortest = 4
	// distinct is the length from which no word or name matches a secret by chance.
	distinct = 16
	// maxAdded bounds a Set in a process that runs for months, while its tokens rotate.
	maxAdded = 16
)

// A Set holds secrets. It is safe for concurrent use, and a nil Set is empty.
type Set struct {
	mu           sync.Mutex
	given, added []string
}

// New returns a Set of the values.
func New(values ...string) *Set { return &Set{given: values} }

type contextKey struct{}

// NewContext returns a context in which [Transport] adds each request's credentials to s.
func NewContext(ctx context.Context, s *Set) context.Context {
	return context.WithValue(ctx, contextKey{}, s)
}

// FromContext returns the Set of [NewContext], or nil.
func FromContext(ctx context.Context) *Set {
	s, _ := ctx.Value(contextKey{}).(*Set)
	return s
}

func (s *Set) add(values ...string) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, value := range values {
		if !slices.Contains(s.added, value) {
			s.added = append(s.added, value)
		}
	}
	s.added = s.added[max(0, len(s.added)-maxAdded):]
}

// Hide masks the secrets in a message, also where they are escaped, in base64, cut short or broken across lines.
func (s *Set) Hide(message string) string {
	return s.HideOutside(message, func(string) bool { return false })
}

// HideOutside is [Set.Hide], but leaves whole the names and paths that are shown anyway, of which a secret happens to match a part.
func (s *Set) HideOutside(message string, isShown func(word string) bool) string {
	message = passwordInURL.ReplaceAllString(userInURL.ReplaceAllString(message, "${1}"+Mask+"@"), "${1}"+Mask+"@")
	hidden := s.find(message)
	for _, at := range nameOrPath.FindAllStringIndex(message, -1) {
		from, to := at[0], at[1]
		word := hidden[from:to]
		goesOn := from > 0 && hidden[from-1] && hidden[from] || to < len(hidden) && hidden[to-1] && hidden[to]
		if !goesOn && slices.Contains(word, true) && slices.Contains(word, false) && isShown(message[from:to]) {
			clear(word)
		}
	}
	return mask(message, hidden)
}

var (
	nameOrPath = regexp.MustCompile(`[\w./-]*\w`)
	// Over HTTP, a user alone may be a token.
	userInURL     = regexp.MustCompile(`(https?://)[^/\s"]+@`)
	passwordInURL = regexp.MustCompile(`(://)[^/\s":]*:[^/\s"]+@`)
	// userInData also ends at white space that JSON has escaped.
	userInData = regexp.MustCompile(`(https?://)(?:[^/\s"\\]|\\[^/\s"nrt])+@`)
	// likeAName takes words, and parts with digits that are shorter than those of a hash or the last of a UUID.
	likeAName = regexp.MustCompile(`^(([a-z]{1,15}|[a-z\d]{1,11})([.-]|$))+$`)
	nameField = regexp.MustCompile(`^ *"(app|cluster|container|file|kind|name|namespace|path)": "[^"]*$`)
)

// HideInData masks only whole secrets that cannot be a name: a password that is also an app's name must not corrupt a plan.
func (s *Set) HideInData(data string) string {
	for _, form := range s.forms(distinct) {
		if !likeAName.MatchString(form) {
			data = maskOutsideNames(data, form)
		}
	}
	return userInData.ReplaceAllString(data, "${1}"+Mask+"@")
}

// maskOutsideNames leaves the fields of indented JSON that hold a name.
func maskOutsideNames(data, form string) string {
	var b strings.Builder
	for {
		before, after, found := strings.Cut(data, form)
		b.WriteString(before)
		switch written := b.String(); {
		case !found:
			return written
		case nameField.MatchString(written[strings.LastIndexByte(written, '\n')+1:]):
			b.WriteString(form)
		default:
			b.WriteString(Mask)
		}
		data = after
	}
}

// find reports for each byte of a message whether it is part of a secret.
func (s *Set) find(message string) []bool {
	hidden := make([]bool, len(message))
	mark := func(from, length int) {
		for i := range length {
			hidden[from+i] = true
		}
	}
	pieces := map[string][]int{} // where each is in the message
	for i := 0; i+distinct <= len(message); i++ {
		piece := message[i : i+distinct]
		pieces[piece] = append(pieces[piece], i)
	}
	for _, form := range s.forms(shortest) {
		for i := 0; i+distinct <= len(form); i++ {
			piece := form[i : i+distinct]
			for _, from := range pieces[piece] {
				mark(from, distinct)
			}
			delete(pieces, piece)
		}
		from := 0
		for before := range strings.SplitSeq(message, form) {
			from += len(before)
			if from < len(message) {
				mark(from, len(form))
			}
			from += len(form)
		}
	}
	return hidden
}

// mask puts one Mask for each run of hidden bytes.
func mask(message string, hidden []bool) string {
	var b strings.Builder
	for i := range len(message) {
		switch {
		case !hidden[i]:
			b.WriteByte(message[i])
		case i == 0 || !hidden[i-1]:
			b.WriteString(Mask)
		}
	}
	return b.String()
}

// forms returns each way to write the secrets that have at least that many bytes, the longest first.
func (s *Set) forms(least int) []string {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var all []string
	for _, value := range slices.Concat(s.given, s.added) {
		if len(value) >= least {
			all = append(all, escaped(value)...)
			all = append(all, inBase64(value)...)
		}
	}
	slices.Sort(all)
	all = slices.DeleteFunc(slices.Compact(all), func(form string) bool { return len(form) < least })
	slices.SortStableFunc(all, func(a, b string) int { return len(b) - len(a) })
	return all
}

func escaped(value string) []string {
	inJSON, _ := json.Marshal(value) // any string can be written
	unquote := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	return []string{
		value, unquote(string(inJSON)), unquote(strconv.Quote(value)), strings.ReplaceAll(value, "/", `\/`),
		url.QueryEscape(value), url.PathEscape(value), html.EscapeString(value), markdown.Text(value),
	}
}

// inBase64 returns the characters that a value decides, at each of the three places where it can start in a longer text.
func inBase64(value string) []string {
	const byteBits, characterBits = 8, 6
	forms := []string{base64.StdEncoding.EncodeToString([]byte(value))}
	for before := range 3 {
		data := append(make([]byte, before), value...)
		first := (before*byteBits + characterBits - 1) / characterBits
		end := len(data) * byteBits / characterBits
		forms = append(forms, base64.StdEncoding.EncodeToString(data)[first:end], base64.URLEncoding.EncodeToString(data)[first:end])
	}
	return forms
}
