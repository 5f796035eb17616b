package docs

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	// snugLine skips a prompt and variables, and ends at a comment, a pipe or another command.
	snugLine = regexp.MustCompile(`(?m)^(?:\$ )?(?:[A-Z_]+=\S* )*(?:bin/)?snug ([a-z-].*?)(?: +#.*| \|.*| &&.*)?$`)
	word     = regexp.MustCompile(`"[^"]*"|'[^']*'|\S+`)
	flagName = regexp.MustCompile(`(?:^|[ \[])(--?[a-z][a-z-]*)`)
)

// An invocation is a command line of an example.
type invocation struct {
	args []string
	// output is the file that stdout goes to, if any.
	output string
}

// invocations returns those of a shell block, and those after a prompt in any other.
func invocations(b passage) (all []invocation) {
	for _, m := range snugLine.FindAllStringSubmatch(strings.ReplaceAll(b.text, "\\\n", ""), -1) {
		if b.language != "sh" && !strings.HasPrefix(m[0], "$ ") {
			continue
		}
		line, output, _ := strings.Cut(m[1], " > ")
		call := invocation{output: output}
		for _, w := range word.FindAllString(line, -1) {
			call.args = append(call.args, strings.Trim(w, `"'`))
		}
		all = append(all, call)
	}
	return all
}

// needsCluster is true for the commands that make e2e runs. Here their flags are only parsed.
func (c invocation) needsCluster() bool {
	return slices.Contains([]string{"actuate", "resize", "status", "restore"}, c.args[0]) && !slices.Contains(c.args, "--git") ||
		slices.Contains(c.args, "--kubeconfig") || slices.Contains(c.args, "--context")
}

func TestCommandLinesRun(t *testing.T) {
	t.Parallel()
	ran := 0
	for _, b := range manual(t).blocks {
		calls := invocations(b)
		if len(calls) == 0 {
			continue
		}
		ran++
		t.Run(b.String(), func(t *testing.T) {
			t.Parallel()
			start := newSite
			if slices.Contains(calls[0].args, "gitlab") {
				start = newGitLabSite
			}
			s := start(t)
			standIns := map[string]string{
				"http://localhost:9090": prometheus.URL, "http://prometheus:9090": prometheus.URL, "https://github.com/acme/fleet": s.cloneURL,
			}
			for _, call := range calls {
				runs := !call.needsCluster()
				for i, arg := range call.args {
					if local, ok := standIns[arg]; ok {
						call.args[i] = local
					} else if strings.Contains(arg, "://") {
						t.Fatalf("%s has no stand-in here: use an address that the other examples use", arg)
					}
				}
				if !runs {
					s.snug(slices.Insert(call.args, 1, "--help")...)
				} else if out := s.snug(call.args...); call.output != "" && !strings.ContainsAny(call.output, "/$") {
					s.write(call.output, out)
				}
			}
		})
	}
	if ran == 0 {
		t.Error("the manual has no command line")
	}
}

// In running text a command may have placeholders or lack a value, so only the names are checked.
func TestCommandsAndFlagsInTheTextExist(t *testing.T) {
	t.Parallel()
	s := site{t: t, dir: t.TempDir()}
	flags := map[string][]string{"": matches(flagName, s.snug("--help"))}
	anywhere := flags[""]
	// The root's help gives each command on a line of its own, with a description.
	for _, command := range matches(regexp.MustCompile(`(?m)^  ([a-z]+) +[A-Z]`), s.snug("--help")) {
		_, listed, _ := strings.Cut(s.snug(command, "--help"), "Flags:")
		flags[command] = matches(flagName, listed)
		anywhere = slices.Concat(anywhere, flags[command])
	}
	start := regexp.MustCompile(`^(?:snug ([a-z]+)|snug -|--[a-z]|-[a-z] )`)
	for _, l := range manual(t).lines {
		for _, span := range matches(codeSpan, l.text) {
			m := start.FindStringSubmatch(span)
			if m == nil {
				continue
			}
			known, ok := flags[m[1]]
			if !ok {
				t.Errorf("%s: snug has no command %s", l, m[1])
			} else if m[1] == "" {
				known = slices.Concat(anywhere, othersFlags)
			}
			for _, flag := range matches(flagName, span) {
				if ok && !slices.Contains(known, flag) {
					t.Errorf("%s: %s in `%s` is not a flag", l, flag, span)
				}
			}
		}
	}
}

// othersFlags are those of Helm and Node.js that the text names without their program.
var othersFlags = []string{"--set-file", "--max-old-space-size"}
