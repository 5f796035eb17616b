package login_test

import (
	"fmt"
	"maps"
	"testing"

	"github.com/snug-k8s/snug/internal/command/gitlabci"
	"github.com/snug-k8s/snug/internal/command/login"
	"github.com/snug-k8s/snug/internal/forgeapi"
	"github.com/snug-k8s/snug/internal/gitrepo"
	"github.com/snug-k8s/snug/internal/test/expect"
)

// No request is sent: the addresses are only parsed.
func TestTheForgeIsInferredOnlyWhereThatIsCertain(t *testing.T) {
	const own = "https://example.com/lab"
	job := map[string]string{
		"GITLAB_CI": "true", "CI_SERVER_URL": own, "CI_SERVER_SHELL_SSH_HOST": "ssh.example.com",
		"CI_PROJECT_PATH": "acme/ops/fleet", "CI_JOB_TOKEN": "made-up",
	}
	for _, c := range []struct {
		remote string
		env    map[string]string
		given  login.Forge
		want   string // the kind, the site, the project, and what it has of the job
	}{
		{remote: "https://gitlab.com/acme/ops/fleet.git", want: "gitlab https://gitlab.com acme/ops/fleet"},
		{remote: "git@gitlab.com:acme/ops/fleet.git", want: "gitlab https://gitlab.com acme/ops/fleet"},
		{remote: "ssh://git@altssh.gitlab.com:443/acme/fleet.git", want: "gitlab https://gitlab.com acme/fleet"},
		{remote: "https://gitlab.com.example.com/acme/fleet", want: "github https://gitlab.com.example.com acme/fleet"},
		{remote: "https://gitlab.example.com/acme/fleet", want: "github https://gitlab.example.com acme/fleet"},
		{"https://gitlab.com/acme/fleet", nil, login.Forge{URL: "https://github.com"}, "github https://github.com acme/fleet"},
		{"https://gitlab.com/acme/fleet", nil, login.Forge{Kind: forgeapi.GiteaKind}, "gitea https://gitlab.com acme/fleet"},
		{remote: own + "/acme/ops/fleet.git", env: job, want: "gitlab " + own + " acme/ops/fleet job token"},
		{remote: "git@ssh.example.com:acme/ops/fleet.git", env: job, want: "gitlab " + own + " acme/ops/fleet job"},
		{remote: own + "/old/acme/ops/fleet.git", env: job, want: "gitlab " + own + " old/acme/ops/fleet"},
		{remote: "https://example.com/labs/acme/fleet", env: job, want: "github https://example.com/labs acme/fleet"},
		{remote: "https://github.com/acme/fleet", env: job, want: "github https://github.com acme/fleet"},
		{remote: "https://gitlab.com/acme/other", env: job, want: "gitlab https://gitlab.com acme/other"},
		// A runner's clone_url.
		{"http://ci:made-up@inner:81/lab/acme/ops/fleet.git", job, login.Forge{}, "gitlab http://inner:81/lab acme/ops/fleet job"},
		{"http://inner/lab/acme/ops/fleet.git", job, login.Forge{Kind: forgeapi.GitLabKind}, "gitlab http://inner/lab acme/ops/fleet job"},
	} {
		remote, err := gitrepo.ParseRemote(c.remote)
		expect.NoError(t, err)
		f, env := c.given, map[string]string{"GITHUB_TOKEN": "for-github", "GITLAB_TOKEN": "for-gitlab"}
		maps.Copy(env, c.env)
		f.Getenv = func(name string) string { return env[name] }
		f.Infer(&remote)
		got := fmt.Sprint(f.Kind.Name, " ", f.Site(remote), " ", f.Kind.Repository(remote, f.Site(remote)))
		if f.Job != (gitlabci.Job{}) {
			got += " job"
		}
		if f.Job.Credentials(remote).Token != "" {
			got += " token"
		}
		if got != c.want || (f.Token() == "for-gitlab") != (f.Kind == forgeapi.GitLabKind) {
			t.Errorf("%s: got %q with %s, want %q", c.remote, got, f.Token(), c.want)
		}
	}
}
