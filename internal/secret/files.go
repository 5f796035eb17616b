package secret

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

var (
	kindSecret = regexp.MustCompile(`\bkind"?:\s*["']?Secret\b`)
	// assignment matches a variable, a flag or a property with its value.
	assignment = regexp.MustCompile(`([\w.-]+)=["']?([^\s"'&]+)`)
)

// InFile returns the values that a manifest, a values file or an env file marks as secrets: those of a Secret, and
// those under a key or variable that [IsName]. It leaves out what is part of the file's path, which is shown anyway.
func InFile(file []byte, path string) []string {
	var found []string
	for document := range strings.SplitSeq(string(file), "\n---") {
		found = append(found, inDocument(document)...)
	}
	found = slices.DeleteFunc(found, func(text string) bool {
		return slices.Contains([]string{"true", "false", "null"}, text) || strings.Contains(text, "{{") || strings.Contains(path, text)
	})
	// The YAML parser quotes this much of a long value that has the wrong type.
	const quotedByYAML = 7
	for _, text := range found {
		if len(text) > quotedByYAML {
			found = append(found, text[:quotedByYAML]+"...")
		}
	}
	return found
}

// HideInDiff masks in a diff what [InFile] finds in either version of a file.
func HideInDiff(diff, path string, before, after []byte) string {
	isHeader := func(word string) bool { return word == "a/"+path || word == "b/"+path }
	return New(append(InFile(before, path), InFile(after, path)...)...).HideOutside(diff, isHeader)
}

func inDocument(document string) (found []string) {
	const none = -1
	isSecret := strings.Contains(document, "Secret") && kindSecret.MatchString(document)
	under := none  // the indent of the key that all deeper lines are secret for
	variable := "" // the last name, which a value in a list of variables belongs to
	for line := range strings.Lines(document) {
		indent := len(line) - len(strings.TrimLeft(line, " -"))
		if indent <= under && strings.TrimSpace(line) != "" {
			under = none
		}
		if under == none && !isSecret && !IsName(variable) && !mayHaveName(line) {
			continue
		}
		key, values := readLine(line)
		isData := isSecret && (key == "data" || key == "stringData")
		if under == none && (IsName(key) || isData || key == "value" && IsName(variable)) {
			under = indent
		}
		for _, v := range values {
			if v.key == "name" {
				variable = v.text
			}
			named := IsName(v.key) || v.key == "value" && IsName(variable)
			if named || under != none && v.key != commentKey && !v.isPlain() && !reference.MatchString(v.key) {
				found = append(found, v.text)
			}
		}
		for _, match := range assignment.FindAllStringSubmatch(line, -1) {
			if IsName(match[1]) {
				found = append(found, match[2])
			}
		}
	}
	return found
}

// A value is a scalar or a comment in one line of YAML or JSON. A YAML library cannot take the place of readLine, since the line
// may be a template's, a diff's, or that of a file which does not parse. A fuzz test compares the two on lines that are YAML.
type value struct {
	key      string // the last one before it in the line, or commentKey
	text     string // without quotes
	from, to int
}

const commentKey = "#"

var (
	// between matches what is neither key nor value. A template's action counts, if it has no string.
	between  = regexp.MustCompile("^(\\s+|-(\\s|$)|---\\s*$|\\{\\{[^\"'`]{0,200}?\\}\\}|[{}\\[\\],]|\ufeff)")
	keyStart = regexp.MustCompile(`^(?:"([\w./-]+)"\s*:|([\w./<-]+):(?:\s|$))`)
	quoted   = regexp.MustCompile(`^("(?:[^"\\]|\\.)*"|'(?:[^']|'')*')`)
	inFlow   = regexp.MustCompile(`^(?:\$\{[^}]{0,200}\}|[^,{}\[\]])+`)
)

// readLine returns a line's first key, and its values.
func readLine(line string) (firstKey string, values []value) {
	key, flow := "", false
	for at := 0; at < len(line); {
		rest := line[at:]
		skip, nextKey := between.FindString(rest), keyStart.FindStringSubmatch(rest)
		switch {
		case skip != "":
			flow = flow || skip == "{" || skip == "["
			at += len(skip)
		case nextKey != nil && (key == "" || flow):
			key = nextKey[1] + nextKey[2]
			firstKey = cmp.Or(firstKey, key)
			at += len(nextKey[0])
		default:
			v := readValue(rest, key, flow)
			v.from, v.to = at+v.from, at+v.to
			values = append(values, v)
			at = v.to
		}
	}
	return firstKey, values
}

// readValue reads at least one byte.
func readValue(rest, key string, flow bool) value {
	if rest[0] == '#' {
		text := strings.TrimSpace(rest[1:])
		from := 1 + strings.Index(rest[1:], text)
		return value{commentKey, text, from, from + len(text)}
	}
	text := quoted.FindString(rest)
	if text != "" {
		return value{key, text[1 : len(text)-1], 0, len(text)}
	}
	text = rest
	if flow {
		text = inFlow.FindString(rest)
	}
	text, _, _ = strings.Cut(text, " #")
	text = text[:max(1, len(strings.TrimRight(text, ", \t\r\n")))]
	return value{key, text, 0, len(text)}
}

const quantity = `[0-9.]{1,6}(m|[kKMGT]i?)`

var (
	// plainPair matches "key: value" for what an edit of sizes is made of, and for what says where it is.
	plainPair = regexp.MustCompile(`^(` + strings.Join([]string{
		`\S*(?i:cpu|mem|memory)(?i:_?(request|limit)s?)?: .*`,
		`(name|namespace|kind|apiVersion|group|op|type|resourceName|restartPolicy): [\w./-]+`,
		`version: v?\d[\d.]*(alpha\d|beta\d)?`,
		`path: /spec/[\w/-]+`,
		`\S*: (|true|false|null|[|>][+-]?|\d{1,3}(\.\d+)?|` + quantity + `|[&*][a-zA-Z_-]+|[\w./-]+\.(ya?ml|json|env|txt|pem|crt|key))`,
		`\S*: [\w.-]*(?i:cpu|mem)[\w.]*=(\d{1,3}|` + quantity + `)`,
	}, "|") + `)$`)
	plainWord = regexp.MustCompile(`^\(?([A-Za-z][a-z'-]{0,13}|[A-Z]{2,4}|\d{1,3}|` + quantity + `)[).,:;]*$`)
)

// isPlain reports whether a value is known to be no secret.
func (v value) isPlain() bool {
	if v.key == commentKey {
		return !slices.ContainsFunc(strings.Fields(v.text), func(word string) bool {
			return !plainWord.MatchString(word) || IsName(strings.Trim(word, "().,:;"))
		})
	}
	return !IsName(v.key) && plainPair.MatchString(v.key+": "+v.text)
}

// OnlySizes masks each value in a line of a manifest that may be a secret: all but sizes, names and comments in plain words.
func OnlySizes(line string) string {
	var b strings.Builder
	done := 0
	_, values := readLine(line)
	for _, v := range values {
		if !v.isPlain() {
			b.WriteString(line[done:v.from] + Mask)
			done = v.to
		}
	}
	return b.String() + line[done:]
}
