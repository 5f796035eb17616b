package main

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"
)

const (
	commandsPage = "../../docs/commands.md"
	// The page ends with this heading, and a table that -update writes.
	flagsHeading = "## Every flag\n\n"
)

// flagTable has a row for each meaning of each flag.
func flagTable() string {
	takers := map[string][]string{}
	for _, cmd := range newCommandTree().Commands() {
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if f.Hidden {
				return
			}
			value, meaning := pflag.UnquoteUsage(f)
			name := strings.TrimSpace("--" + f.Name + " " + strings.ToUpper(value))
			if f.Shorthand != "" {
				name += "`, `-" + f.Shorthand
			}
			if !slices.Contains([]string{"", "false", "0"}, f.DefValue) {
				meaning += " (default " + f.DefValue + ")"
			}
			row := fmt.Sprintf("| `%s` | `%s` | %s |", name, variableOf(cmd, f), meaning)
			takers[row] = append(takers[row], cmd.Name())
		})
	}
	table := "| Flag | Variable | Meaning | Commands |\n|---|---|---|---|\n"
	for _, row := range slices.Sorted(maps.Keys(takers)) {
		table += row + " " + strings.Join(slices.Sorted(slices.Values(takers[row])), ", ") + " |\n"
	}
	return table
}

func TestCommandsPageHoldsToTheCode(t *testing.T) {
	page, err := os.ReadFile(commandsPage)
	if err != nil {
		t.Fatal(err)
	}
	prose, table, _ := strings.Cut(string(page), flagsHeading)
	want := flagTable()
	if *updateScripts {
		if err := os.WriteFile(commandsPage, []byte(prose+flagsHeading+want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(want, table); diff != "" {
		t.Errorf("run this test with -update:\n%s", diff)
	}
	for _, flag := range regexp.MustCompile(`--[a-z][a-z-]*`).FindAllString(prose, -1) {
		if flag != "--help" && flag != "--version" && !strings.Contains(want, "`"+flag+" ") && !strings.Contains(want, "`"+flag+"`") {
			t.Errorf("the page speaks of %s, which no command has", flag)
		}
	}
	var listed, commands []string
	for _, row := range regexp.MustCompile("(?m)^\\| `snug (\\w+)").FindAllStringSubmatch(prose, -1) {
		listed = append(listed, row[1])
	}
	for _, cmd := range newCommandTree().Commands() {
		commands = append(commands, cmd.Name())
	}
	slices.Sort(listed)
	if diff := cmp.Diff(slices.Sorted(slices.Values(commands)), slices.Compact(listed)); diff != "" {
		t.Errorf("the page's table of commands differs:\n%s", diff)
	}
}
