package forgeapi

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strings"
)

// mark is the word joiner, which is invisible, and which GitLab does not trim.
const mark = "\u2060"

// marks are the places in a text where GitLab would find a command. Each pattern has three groups:
// what comes before the place, the marks that are there already, and what follows.
// One mark is added on the way to GitLab and removed on the way back, so callers read what they wrote.
type marks []*regexp.Regexp

var (
	// quickAction is any line that starts with a slash. GitLab spares those in code and in HTML,
	// but each version has its own idea of where these end.
	quickAction = regexp.MustCompile(`(?m)(^)(` + mark + `*)(/)`)
	// closingPattern covers GitLab's default, which closes an issue at the merge, even from within code.
	closingPattern = regexp.MustCompile(`(?i)(\b(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?))` +
		`(` + mark + `*)(:? +(?:issues? +)?\S*(?:#\d|://|\w-\d|\[\w+:))`)

	noteMarks        = marks{quickAction}
	descriptionMarks = marks{quickAction, closingPattern}
)

// add first drops carriage returns, as GitLab does before it looks for commands.
func (m marks) add(text string) string {
	text = strings.ReplaceAll(text, "\r", "")
	for _, place := range m {
		text = place.ReplaceAllString(text, "${1}${2}"+mark+"${3}")
	}
	return text
}

func (m marks) remove(text string) string {
	for _, place := range m {
		text = place.ReplaceAllStringFunc(text, func(match string) string {
			parts := place.FindStringSubmatch(match)
			return parts[1] + strings.TrimPrefix(parts[2], mark) + parts[3]
		})
	}
	return text
}

// inertText is the transport of every request to GitLab. It marks the fields in which GitLab runs commands.
type inertText struct{ next http.RoundTripper }

func (t inertText) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Body == nil {
		return t.next.RoundTrip(request)
	}
	body, err := io.ReadAll(request.Body)
	_ = request.Body.Close() // it is in memory
	if err == nil && len(body) > 0 {
		body, err = markFields(body)
	}
	if err != nil {
		return nil, err
	}
	request = request.Clone(request.Context())
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return t.next.RoundTrip(request)
}

func markFields(body []byte) ([]byte, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(body, &fields); err != nil {
		return nil, err
	}
	for name, m := range map[string]marks{"description": descriptionMarks, "body": noteMarks} {
		var text string
		if fields[name] == nil {
			continue
		}
		if err := json.Unmarshal(fields[name], &text); err != nil {
			return nil, err
		}
		fields[name], _ = json.Marshal(m.add(text)) // every string has a form in JSON
	}
	return json.Marshal(fields)
}
