package main

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
)

// otherVariables are those of snug's secrets, its Action and its tests, those that cobra
// reads, and those that Kubernetes gives each pod beside one of the chart's Services.
var otherVariables = regexp.MustCompile(`^SNUG_(TOKEN|APP_(ID|KEY|KEY_FILE|INSTALLATION_ID)|PROMETHEUS_.*|SSH_KEY_FILE|GIT_CREDENTIALS|CACHE_DIR|` +
	`USAGE_CACHE_DIR|CACHE_KEY|BINARY|CORPUS|TEST_.*|VERSION|ACTIVE_HELP|COMPLETION_DESCRIPTIONS|(METRICS_|WEBHOOK_)?(PORT|SERVICE_HOST|SERVICE_PORT)(_.*)?)$`)

func TestEveryFlagHasAVariableOfItsOwn(t *testing.T) {
	for _, cmd := range newCommandTree().Commands() {
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			variable := variableOf(cmd, f)
			if otherVariables.MatchString(variable) {
				t.Errorf("%s --%s: %s means something else", cmd.Name(), f.Name, variable)
			}
			value := map[string]string{"bool": "true", "duration": "7m"}[f.Value.Type()]
			if value == "" {
				value = "7"
			}
			if strings.HasPrefix(f.Name, "memory") {
				value = "7Gi"
			}
			got, err := inheritFlags(cmd, &process{environ: []string{variable + "=" + value}})
			if dropped := f.Hidden || cmd.Name() == "restore" && slices.Contains(gitRestoreFlags, f.Name); err != nil || (len(got) == 0) != dropped {
				t.Errorf("%s with %s: set %v: %v", cmd.Name(), variable, got, err)
			}
			f.Changed = false
		})
	}
}

func TestWhichVariablesApply(t *testing.T) {
	for _, c := range []struct{ line, environ, want string }{
		{"plan", "SNUG_APP=a SNUG_OFFLINE=1 SNUG_STRICT=false SNUG_AT= SNUG_DRY_RUN=true", "SNUG_APP=a SNUG_OFFLINE=1"},
		{"plan --app=b --offline=false", "SNUG_APP=a SNUG_OFFLINE=true", ""},
		{"plan --app=", "SNUG_APP=a", ""},
		{"plan", "SNUG_PROMETHEUS=http://127.0.0.1/?key=secret", "SNUG_PROMETHEUS"},
		{"plan --usage=file", "SNUG_PROMETHEUS=http://127.0.0.1", ""},
		{"write --prometheus=http://127.0.0.1", "SNUG_USAGE=file SNUG_PLAN=file", "SNUG_PLAN=file"},
		{"backtest --traces=file", "SNUG_PROMETHEUS=http://127.0.0.1 SNUG_APP=a", ""},
		{"snapshot", "SNUG_OUTPUT=json SNUG_SNAPSHOT_OUTPUT=file", "SNUG_SNAPSHOT_OUTPUT=file"},
		{"restore --git", "SNUG_CONTEXT=eu SNUG_OFFLINE=true SNUG_NAMESPACE=shop", "SNUG_NAMESPACE=shop SNUG_OFFLINE=true"},
		{"restore", "SNUG_CONTEXT=eu SNUG_OFFLINE=true", "SNUG_CONTEXT=eu"},
		{"actuate --once", "SNUG_LEADER_ELECT=true SNUG_METRICS_ADDRESS=127.0.0.1:1", ""},
		{"actuate --dry-run=false", "SNUG_LEADER_ELECT=true", "SNUG_LEADER_ELECT=true"},
	} {
		p := &process{environ: strings.Fields(c.environ), now: time.Now}
		cmd, rest, err := newRootCommand(p).Find(strings.Fields(c.line))
		if err != nil || cmd.ParseFlags(rest) != nil {
			t.Fatalf("%s does not parse", c.line)
		}
		inherited, err := inheritFlags(cmd, p)
		var got []string
		for _, f := range inherited {
			got = append(got, f.String())
		}
		if err != nil || strings.Join(got, " ") != c.want {
			t.Errorf("%s snug %s: took %q, want %q: %v", c.environ, c.line, got, c.want, err)
		}
	}
}

func TestAVariableIsAnnounced(t *testing.T) {
	code, stdout, stderr := runLine(t, "scan "+exampleRepository, "SNUG_OUTPUT=json", "SNUG_APP=shop-production", "SNUG_VERSION=1", "SNUG_PORT=tcp://127.0.0.1:1")
	if code != exitDone || !strings.HasPrefix(stdout, "{") || strings.Count(stdout, `"path"`) != 1 || stderr != "From the environment: SNUG_APP=shop-production, SNUG_OUTPUT=json\n" {
		t.Errorf("exit code %d, stderr %q, stdout %.300s", code, stderr, stdout)
	}
	if _, _, stderr := runLine(t, "actuate --interval 0s", "SNUG_LOG_FORMAT=json"); !strings.HasPrefix(stderr, `{"time":`) {
		t.Errorf("a log in JSON starts with %q", stderr)
	}
}

func TestABadVariableIsNamed(t *testing.T) {
	for _, c := range []struct{ line, variable, want string }{
		{"pr", "SNUG_DRY_RUN=yes", "SNUG_DRY_RUN is not a value for --dry-run: write true or false"},
		{"actuate", "SNUG_SOAK=5", "SNUG_SOAK is not a value for --soak: write it like 5m"},
		{"review", "SNUG_PULL_REQUEST=x", "SNUG_PULL_REQUEST is not a value for --pull-request: give the pull request's number"},
		{"plan", "SNUG_AT=noon", "--at comes from SNUG_AT"},
		{"plan", "SNUG_OUTPUT=yaml", "--output comes from SNUG_OUTPUT"},
		{"plan", "SNUG_CONFIG=missing.yaml", "--config comes from SNUG_CONFIG"},
		{"plan", "SNUG_PROMETHEUS=prometheus", "--prometheus comes from SNUG_PROMETHEUS"},
		// To pass over one of these would write more than was meant.
		{"write " + t.TempDir(), "SNUG_DRY_RUN=true", "write has no dry run"},
		{"write " + t.TempDir(), "SNUG_PLAN=", "--plan comes from SNUG_PLAN"},
		{"restore", "SNUG_APP=shop", "--app comes from SNUG_APP"},
	} {
		if code, _, stderr := runLine(t, c.line, c.variable); code != exitUsage || !strings.Contains(stderr, c.want) {
			t.Errorf("%s snug %s: exit code %d:\n%s", c.variable, c.line, code, stderr)
		}
	}
}
