package argocd

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/snug-k8s/snug/render/internal/spec"
)

type helmOptions struct {
	ReleaseName             string          `json:"releaseName"`
	Namespace               string          `json:"namespace"`
	ValueFiles              []string        `json:"valueFiles"`
	IgnoreMissingValueFiles bool            `json:"ignoreMissingValueFiles"`
	Values                  string          `json:"values"`
	ValuesObject            map[string]any  `json:"valuesObject"`
	Parameters              []parameter     `json:"parameters"`
	FileParameters          []fileParameter `json:"fileParameters"`
	SkipSchemaValidation    bool            `json:"skipSchemaValidation"`
}

type parameter struct {
	Name        string `json:"name"`
	Value       string `json:"value"`
	ForceString bool   `json:"forceString"`
}

type fileParameter struct {
	Name string `json:"name"`
	Path string `json:"path"`
}

// usesText reports whether the inline values are those in `values`, which any valuesObject would replace.
func (h *helmOptions) usesText() bool { return h != nil && h.Values != "" && h.ValuesObject == nil }

func (a *application) helm(src appSource, remote bool) (*spec.Helm, error) {
	h := src.Helm
	values, err := a.valueFiles(src, remote)
	if err != nil {
		return nil, err
	}
	if h.usesText() {
		values = append(values, spec.Values{Inline: h.Values})
	} else if len(h.ValuesObject) > 0 {
		text, err := json.Marshal(h.ValuesObject)
		if err != nil {
			return nil, fmt.Errorf("helm.valuesObject: %w", err)
		}
		values = append(values, spec.Values{Inline: string(text)})
	}
	values = append(values, a.parameters(src)...)
	for _, p := range h.FileParameters {
		content, err := a.parameterFile(src, remote, p.Path)
		if err != nil {
			return nil, fmt.Errorf("file parameter %s: %w", p.Name, err)
		}
		values = append(values, spec.Values{Set: &spec.Set{Name: p.Name, Value: content, Kind: spec.SetLiteral}})
	}
	return &spec.Helm{
		Release:              cmp.Or(h.ReleaseName, a.name),
		Namespace:            cmp.Or(h.Namespace, a.Destination.Namespace),
		Values:               values,
		SkipSchemaValidation: h.SkipSchemaValidation,
	}, nil
}

// parameters are in Helm's order: --set-string beats --set, wherever it stands.
func (a *application) parameters(src appSource) []spec.Values {
	var typed, forced []spec.Values
	for _, p := range src.Helm.Parameters {
		set := &spec.Set{Name: p.Name, Value: escapeCommas(a.expand(src, p.Value))}
		if p.ForceString {
			set.Kind = spec.SetString
			forced = append(forced, spec.Values{Set: set})
		} else {
			typed = append(typed, spec.Values{Set: set})
		}
	}
	return append(typed, forced...)
}

var commaEscaper = strings.NewReplacer(`\,`, `\,`, `,`, `\,`)

// escapeCommas keeps a parameter in one piece, unless it is a {list}.
func escapeCommas(value string) string {
	if strings.HasPrefix(value, "{") && strings.HasSuffix(value, "}") {
		return value
	}
	return commaEscaper.Replace(value)
}

func (a *application) parameterFile(src appSource, remote bool, entry string) (string, error) {
	file, err := a.locate(src, remote, entry)
	if err != nil {
		return "", err
	}
	if file.InRemote {
		return "", fmt.Errorf("%s is outside this repository, where snug reads no file parameters; move its content to valuesObject", file.File)
	}
	data, err := a.files.ReadFile(file.File)
	if err != nil {
		return "", fmt.Errorf("%w; correct its path", err)
	}
	return string(data), nil
}
