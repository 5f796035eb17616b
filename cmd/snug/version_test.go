package main

import (
	"encoding/json"
	"runtime/debug"
	"testing"
)

func TestVersionOfEachKindOfBuild(t *testing.T) {
	recorded := func(version string, settings ...debug.BuildSetting) *debug.BuildInfo {
		return &debug.BuildInfo{Main: debug.Module{Version: version}, Settings: settings}
	}
	for want, got := range map[string]build{
		"v1.2.3 abc":       describeBuild("v1.2.3", "abc", recorded("(devel)")),
		"v1.2.4 ":          describeBuild("", "", recorded("v1.2.4")),
		"v1.2.4+dirty def": describeBuild("", "", recorded("v1.2.4+dirty", debug.BuildSetting{Key: "vcs.revision", Value: "def"})),
		"devel ":           describeBuild("", "", recorded("(devel)")),
	} {
		if got.Version+" "+got.Commit != want {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}

func TestTheFormsOfVersionAgree(t *testing.T) {
	_, command, _ := runLine(t, "version")
	_, flag, _ := runLine(t, "--version")
	_, data, _ := runLine(t, "version -o json")
	var b build
	if err := json.Unmarshal([]byte(data), &b); err != nil || b.Version == "" || command != flag || command != b.String()+"\n" {
		t.Errorf("%q, %q and %q: %v", command, flag, data, err)
	}
}
