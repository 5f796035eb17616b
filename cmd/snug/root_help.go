package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snug-k8s/snug/internal/terminal"
)

// commandGroups are the sections of the root's help, in the order of a user's first week.
var commandGroups = []struct {
	title    string
	commands []string
}{
	{"Get started", []string{"demo", "init", "doctor"}},
	{"Size a repository", []string{"scan", "plan", "explain", "write", "pr", "review"}},
	{"Size running pods", []string{"actuate", "resize", "status", "history", "restore"}},
	{"Work with usage", []string{"snapshot", "backtest"}},
	{"About snug", []string{"version", "completion", "help"}},
}

// addHelp groups the root's commands, and makes all help fit the terminal.
func addHelp(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	commands := slices.Clone(root.Commands())
	for _, group := range commandGroups {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title + ":"})
		for _, name := range group.commands {
			i := slices.IndexFunc(commands, func(c *cobra.Command) bool { return c.Name() == name })
			if i < 0 {
				continue
			}
			commands[i].GroupID = group.title
			root.RemoveCommand(commands[i])
			root.AddCommand(commands[i])
		}
	}
	help, _, _ := root.Find([]string{"help"}) // it was added above
	help.Short, help.Long, help.Example = "Show a command's flags and examples", "", "  snug help plan"
	help.Args = func(_ *cobra.Command, args []string) error {
		_, _, err := root.Find(args)
		return err
	}
	wrapped := fmt.Sprintf(".FlagUsagesWrapped %d", terminal.Width)
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages", wrapped) +
		"\nA flag that is left out is read from its variable: SNUG_DRY_RUN for --dry-run, and so on.\n")
}
