package scaffold

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func TestJobsTakeAStageThatExistsOrInitWarns(t *testing.T) {
	const unsure, unread = "cannot tell which stages", "cannot read .gitlab-ci.yml"
	for text, want := range map[string]struct {
		stage    string
		warnings []string
	}{
		"": {"test", nil},
		"a: {script: ['echo \"todo: snug review\"']}": {"test", nil},
		"stages: [build, test]":                       {"test", nil},
		"stages: [.pre, 'lint', deploy]":              {`"lint"`, nil},
		"stages: [lint]\ninclude: other.yml":          {`"lint"`, nil},
		".s: &s [lint]\nstages: [*s, deploy]":         {`"deploy"`, nil},
		".s: &s [lint]\nstages: [*s]":                 {"test", []string{unsure}},
		".s: &s [lint]\nstages: *s":                   {"test", []string{unsure}},
		".s: [lint]\nstages: !reference [.s]":         {"test", []string{unsure}},
		"stages: ['$[[ inputs.stage ]]']":             {"test", []string{unsure}},
		"stages: [.pre, .post]":                       {"test", []string{unsure}},
		"include: stages.yml":                         {"test", []string{unsure}},
		"stages: [lint]\na: {}\na: {}":                {"test", []string{unread, unsure}},
		"stages: [lint":                               {"test", []string{unread, unsure}},
	} {
		var s Scaffold
		if err := s.addPipeline(fstest.MapFS{rootPipeline: {Data: []byte(text)}}, Options{}); err != nil {
			t.Fatal(err)
		}
		if len(s.Files) != 1 || !strings.Contains(string(s.Files[0].Data), "\n  stage: "+want.stage+"\n") {
			t.Errorf("%q: want jobs in the stage %s, got %s", text, want.stage, s.Files)
		}
		if !slices.EqualFunc(s.Warnings, want.warnings, strings.HasPrefix) {
			t.Errorf("%q: got the warnings %q, want %q", text, s.Warnings, want.warnings)
		}
	}
}
