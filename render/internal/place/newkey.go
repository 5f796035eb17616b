package place

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/snug-k8s/snug/render/internal/draft"
	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/repofs"
	"github.com/snug-k8s/snug/render/internal/source"
	"github.com/snug-k8s/snug/size"
)

// maxTemplateKeys bounds the containers with templated names that are tried for one field.
const maxTemplateKeys = 4

// templateOptions are the last resort for a container that its chart gives no resources at all.
func (vs *valuesSites) templateOptions(n *Need) []option {
	if n.Current != (size.Resources{}) {
		return nil
	}
	var options []option
	for i, src := range n.Node.Sources {
		dir := source.OverridesOf(src).Chart
		if dir == "" {
			continue
		}
		for _, key := range vs.templateKeys(n, vs.files.RealPath(path.Join(dir, "templates"))) {
			if !vs.editTemplates {
				n.remedy = fmt.Sprintf("the chart has no key for this container's resources: "+
					"add one in %s, or set editTemplates: true in .snug.yaml and snug will", path.Dir(key.At.Name))
				return nil
			}
			for _, sitesIn := range vs.layers(n.Node, i) {
				for _, at := range sitesIn(object.Keys(key.Key, n.Field.Section(), string(n.Field.Resource())), nil) {
					options = append(options,
						option{Site: draft.NewKeySite{Site: at, TemplateKey: key}, suffix: probeSuffix(n.Field), mayShare: true})
				}
			}
		}
	}
	return options
}

// templateKeys returns the containers in the templates that have the need's name, or else a templated one.
func (vs *valuesSites) templateKeys(n *Need, templates string) []draft.TemplateKey {
	var named, templated []draft.TemplateKey
	for _, file := range n.Node.Reads {
		data, err := vs.files.ReadFile(file)
		if err != nil || !repofs.Within(templates, file) || !bytes.Contains(data, []byte("ontainers:")) || !vs.mayEdit(n.Node, file) {
			continue
		}
		lines, _ := vs.containers.Get(file, func() ([]containerLine, error) { return containerLines(data), nil })
		for i, c := range lines {
			key := draft.TemplateKey{At: draft.TextSite{Name: file, Start: c.end, End: c.end}}
			switch {
			case c.name == n.Name:
				key.Key = keyFor(c.name)
				named = append(named, c.withLines(key))
			case strings.Contains(c.name, "{{") && bytes.Contains(data, []byte(n.Workload.Kind)):
				key.Key = keyFor(strings.TrimSuffix(path.Base(file), path.Ext(file)) + strings.Repeat("-next", i))
				templated = append(templated, c.withLines(key))
			}
		}
	}
	return slices.Concat(named, templated[:min(len(templated), maxTemplateKeys)])
}

// A containerLine is a "- name:" line directly under containers or initContainers.
type containerLine struct {
	name    string
	indent  int // of the container's keys
	end     int // the offset after the line
	newline string
}

var (
	listStart = regexp.MustCompile(`^ *(initC|c)ontainers: *\r?\n`)
	nameLine  = regexp.MustCompile(`^( *- +)name: +(.*?) *(\r?\n)`)
)

func containerLines(data []byte) []containerLine {
	var found []containerLine
	offset, inList, indent := 0, false, 0
	for line := range bytes.Lines(data) {
		offset += len(line)
		if listStart.Match(line) {
			inList, indent = true, 0
		}
		if m := nameLine.FindSubmatch(line); inList && m != nil {
			indent = cmp.Or(indent, len(m[1]))
			if indent == len(m[1]) {
				found = append(found, containerLine{strings.Trim(string(m[2]), `"'`), indent, offset, string(m[3])})
			}
		}
		inList = inList && !bytes.HasPrefix(bytes.TrimSpace(line), []byte("volumes:"))
	}
	return found
}

func (c containerLine) withLines(key draft.TemplateKey) draft.TemplateKey {
	content := fmt.Sprintf("  {{- toYaml . | nindent %d }}", c.indent+2)
	for _, line := range []string{"{{- with $.Values." + key.Key + " }}", "resources:", content, "{{- end }}"} {
		key.Lines += strings.Repeat(" ", c.indent) + line + c.newline
	}
	return key
}

var keyWord = regexp.MustCompile(`[a-zA-Z][a-zA-Z0-9]*`)

// keyFor turns copy-assets into copyAssetsResources.
func keyFor(name string) string {
	key := ""
	for _, word := range keyWord.FindAllString(name+"-resources", -1) {
		if key != "" {
			word = strings.ToUpper(word[:1]) + word[1:]
		}
		key += word
	}
	return key
}
