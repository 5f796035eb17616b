package main

import (
	"io"
	"strings"

	"github.com/spf13/cobra"
)

// plainBash stands in for what cobra's script takes from the bash-completion
// package, which macOS and most containers lack.
const plainBash = `
__snug_init_completion()
{
    COMPREPLY=()
    if declare -F _get_comp_words_by_ref >/dev/null; then
        _get_comp_words_by_ref "$@" cur prev words cword
        return
    fi
    local line=${COMP_LINE:0:COMP_POINT}
    IFS=$' \t' read -ra words <<<"$line"
    [[ $line == *[[:blank:]] ]] && words+=("")
    cword=$((${#words[@]} - 1))
    cur=${words[cword]} prev=${words[cword - 1]}
}

__snug_directories()
{
    if declare -F _filedir >/dev/null; then
        _filedir -d
    elif [[ $(type -t compopt) == builtin ]]; then
        compopt +o default -o dirnames
    fi
}
`

func writeBashCompletion(w io.Writer, root *cobra.Command) error {
	var script strings.Builder
	if err := root.GenBashCompletionV2(&script, true); err != nil {
		return err
	}
	_, err := io.WriteString(w, strings.ReplaceAll(script.String(), "_filedir -d", "__snug_directories")+plainBash)
	return err
}
