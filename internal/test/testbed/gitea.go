package testbed

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"
)

const giteaPackage = "gitea=1.25"

// giteaConfig turns off all that would reach beyond loopback. Lists are cut at
// two items, so that every one of them needs paging.
const giteaConfig = `RUN_USER = %s
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %s
ROOT_URL = %s/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[api]
MAX_RESPONSE_ITEMS = 2
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
`

// A Gitea is a real server with no accounts and no repositories.
type Gitea struct {
	URL string

	t           testing.TB
	binary, dir string
}

// StartGitea starts a server, until the test ends. The program is the one that
// SNUG_TEST_GITEA names, else the one on the PATH, else it comes from conda-forge.
func StartGitea(t testing.TB) *Gitea {
	t.Helper()
	g := &Gitea{t: t, dir: t.TempDir()}
	if err := g.start(); err != nil {
		t.Fatalf("starting Gitea: %v", err)
	}
	return g
}

func giteaBinary() (string, error) {
	named := os.Getenv("SNUG_TEST_GITEA")
	if path, err := exec.LookPath(cmp.Or(named, "gitea")); err == nil || named != "" {
		return path, err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	prefix := filepath.Join(cache, "snug", "tools", strings.ReplaceAll(giteaPackage, "=", "-"))
	path := filepath.Join(prefix, "bin", "gitea")
	unlock, err := lockBuild(prefix)
	if err != nil {
		return "", err
	}
	defer unlock()
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	fmt.Fprintf(os.Stderr, "Installing %s from conda-forge into %s, once.\n", giteaPackage, prefix)
	install := exec.Command("micromamba", "create", "--yes", "--prefix", prefix,
		"--override-channels", "--channel", "conda-forge", giteaPackage)
	if out, err := install.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: install micromamba, or set SNUG_TEST_GITEA to a gitea program\n%s", err, out)
	}
	return path, nil
}

func (g *Gitea) start() (err error) {
	g.binary, err = giteaBinary()
	if err != nil {
		return err
	}
	account, err := user.Current()
	if err != nil {
		return err
	}
	ports, err := freePorts(1) // its Git hooks call it back, so it must know its port beforehand
	if err != nil {
		return err
	}
	g.URL = "http://127.0.0.1:" + ports[0]
	config := fmt.Appendf(nil, giteaConfig, account.Username, ports[0], g.URL)
	if err := os.WriteFile(filepath.Join(g.dir, "app.ini"), config, 0o600); err != nil {
		return err
	}
	g.run("migrate")
	web, err := startServer(g.command("web"))
	if err != nil {
		return err
	}
	g.t.Cleanup(web.stop)
	return await(func(context.Context) error {
		_, err := get(g.URL + "/api/healthz")
		return err
	}, web)
}

func (g *Gitea) command(args ...string) *exec.Cmd {
	cmd := exec.Command(g.binary, append([]string{"--work-path", g.dir, "--config", filepath.Join(g.dir, "app.ini")}, args...)...)
	cmd.Dir, cmd.Env = g.dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + g.dir, "USER=" + os.Getenv("USER")}
	return cmd
}

func (g *Gitea) run(args ...string) string {
	g.t.Helper()
	var stderr strings.Builder
	cmd := g.command(args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		g.t.Fatalf("gitea %v: %v\n%s%s", args, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// AddUser makes an account.
func (g *Gitea) AddUser(name string) {
	g.t.Helper()
	g.run("admin", "user", "create", "--username", name, "--random-password",
		"--email", name+"@example.com", "--must-change-password=false")
}

// Token returns a new token of an account, with scopes such as "read:user,write:issue".
func (g *Gitea) Token(account, scopes string) string {
	g.t.Helper()
	out := g.run("admin", "user", "generate-access-token", "--username", account, "--token-name", scopes, "--scopes", scopes, "--raw")
	return out[strings.LastIndex(out, "\n")+1:] // warnings may come first
}
