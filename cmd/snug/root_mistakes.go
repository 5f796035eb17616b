package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/snug-k8s/snug/internal/words"
)

// explainMistakes adds the remedy to cobra's refusals of a flag or of the number of arguments.
func explainMistakes(cmd *cobra.Command) {
	cmd.SetFlagErrorFunc(suggestFlag)
	if check := cmd.Args; check != nil && cmd.Name() != "help" {
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			switch {
			case check(cmd, args) == nil:
				return nil
			case len(args) == 0:
				return fmt.Errorf("an argument is missing: write snug %s", cmd.Use)
			}
			return fmt.Errorf("too many arguments: write snug %s", cmd.Use)
		}
	}
}

func suggestFlag(cmd *cobra.Command, err error) error {
	var unknown *pflag.NotExistError
	if !errors.As(err, &unknown) || unknown.GetSpecifiedShortnames() != "" {
		return err
	}
	var names []string
	cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
	if near := words.Nearest(unknown.GetSpecifiedName(), names); near != "" {
		return fmt.Errorf("%w: did you mean --%s?", err, near)
	}
	return err
}
