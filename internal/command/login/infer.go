package login

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/snug-k8s/snug/internal/command/gitlabci"
	"github.com/snug-k8s/snug/internal/forgeapi"
	"github.com/snug-k8s/snug/internal/gitrepo"
)

// Infer fills in the Kind and the URL that the user left out, and the Job. remote is nil if there is none.
// It takes a forge for GitLab only where that is certain, and never names a site that does not have the remote.
func (f *Forge) Infer(remote *gitrepo.Remote) {
	job := gitlabci.Current(f.Getenv)
	if f.Kind == nil && f.isGitLab(job, remote) {
		f.Kind = forgeapi.GitLabKind
	}
	f.Kind = cmp.Or(f.Kind, forgeapi.Kinds()[0])
	if f.Kind != forgeapi.GitLabKind || remote == nil {
		return
	}
	f.URL = cmp.Or(f.URL, job.SiteOf(*remote))
	if job.IsOf(*remote) {
		f.Job = job
	}
}

// isGitLab goes by the URL alone if there is one, since the remote may be a mirror.
func (f Forge) isGitLab(job gitlabci.Job, remote *gitrepo.Remote) bool {
	if f.URL != "" {
		return isGitLabCom(f.URL) || job.Serves(f.URL)
	}
	if remote == nil {
		return false
	}
	site, _ := forgeapi.GitLabKind.Locate(*remote)
	return isGitLabCom(site) || job.Hosts(*remote)
}

func isGitLabCom(site string) bool {
	u, err := url.Parse(site)
	return err == nil && strings.EqualFold(u.Hostname(), "gitlab.com")
}
