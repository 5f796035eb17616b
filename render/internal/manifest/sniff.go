package manifest

import (
	"bytes"
	"regexp"
	"slices"
)

var (
	blockKey = regexp.MustCompile(`^["']?(apiVersion|kind|metadata|spec)["']?[ \t]*:`)
	typeLine = regexp.MustCompile(`(?m)^["']?(apiVersion|kind)["']?[ \t]*:`)
	flowKey  = regexp.MustCompile(`\b(apiVersion|kind|metadata|spec)["']?\s*:`)
)

// IsManifest reports whether a file is meant to hold Kubernetes objects, going
// by its top-level keys. The file may be broken, and then one of kind and apiVersion is enough.
func IsManifest(data []byte) bool {
	text := Text(data)
	if checkValues(text) != nil {
		// It cannot be parsed, so keys at any depth count. Rendering then says that it is too large.
		return bytes.Contains(text, []byte("apiVersion")) && bytes.Contains(text, []byte("kind"))
	}
	claims := typeLine.Match(text)
	whole := slices.ContainsFunc(split(text), func(d document) bool {
		has := d.topKeys()
		claims = claims || has["apiVersion"] || has["kind"]
		return has["apiVersion"] && has["kind"] || (has["apiVersion"] || has["kind"]) && has["metadata"] && has["spec"]
	})
	return whole || claims && Check(nil, "", text) != nil
}

func (d document) topKeys() map[string]bool {
	text := d.text[d.firstContent():]
	content := bytes.TrimLeft(text, " \t")
	if content[0] == '{' || content[0] == '[' {
		return flowKeys(content)
	}
	indent := text[:len(text)-len(content)]
	has := map[string]bool{}
	for line := range bytes.Lines(text) {
		if match := blockKey.FindSubmatch(bytes.TrimPrefix(line, indent)); match != nil {
			has[string(match[1])] = true
		}
	}
	return has
}

// flowKeys takes keys at any depth if the text is too broken to tell depths apart.
func flowKeys(text []byte) map[string]bool {
	has := map[string]bool{}
	for _, match := range flowKey.FindAllSubmatch(text, -1) {
		has[string(match[1])] = true
	}
	if len(has) < 2 {
		return nil
	}
	value, err := decode(nil, text)
	if err != nil {
		return has
	}
	if list, ok := value.([]any); ok && len(list) > 0 {
		value = list[0]
	}
	object, _ := value.(map[string]any)
	for key := range has {
		has[key] = object[key] != nil
	}
	return has
}
