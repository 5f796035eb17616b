// Package gitlabci knows a job of GitLab CI: it reads the job's variables, and writes its Code Quality report.
package gitlabci

import (
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/snug-k8s/snug/internal/gitrepo"
)

// A Job is the job of a pipeline that this process runs in. The zero Job stands for none, and knows no remote.
type Job struct {
	// MergeRequest is zero unless the pipeline is a merge request's.
	MergeRequest MergeRequest

	site          string // with its path prefix
	sshHost       string
	project       string // the one that runs the pipeline, which may be a fork
	dir           string // of the runner's checkout
	defaultBranch string
	token         string
}

// A MergeRequest is as it was when the pipeline began.
type MergeRequest struct {
	Number int
	Target string // the branch
	// DiffBase is where the source branch left the target, so a fork has that commit too.
	DiffBase string
	// Train says that the pipeline is a merge train's, and so has the changes of those ahead in it.
	Train bool

	project string // the target's
	// In a merged-results pipeline, result is the commit that GitLab made of the target and of source.
	result, source string
}

// Current returns the zero Job outside GitLab CI.
func Current(getenv func(string) string) Job {
	if getenv("GITLAB_CI") != "true" {
		return Job{}
	}
	j := Job{
		site: strings.TrimRight(getenv("CI_SERVER_URL"), "/"), sshHost: getenv("CI_SERVER_SHELL_SSH_HOST"),
		project: getenv("CI_PROJECT_PATH"), dir: getenv("CI_PROJECT_DIR"),
		defaultBranch: getenv("CI_DEFAULT_BRANCH"), token: getenv("CI_JOB_TOKEN"),
	}
	if number, err := strconv.Atoi(getenv("CI_MERGE_REQUEST_IID")); err == nil && number > 0 {
		j.MergeRequest = MergeRequest{
			Number: number, Target: getenv("CI_MERGE_REQUEST_TARGET_BRANCH_NAME"), DiffBase: getenv("CI_MERGE_REQUEST_DIFF_BASE_SHA"),
			Train: getenv("CI_MERGE_REQUEST_EVENT_TYPE") == "merge_train", project: getenv("CI_MERGE_REQUEST_PROJECT_PATH"),
			result: getenv("CI_COMMIT_SHA"), source: getenv("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA"),
		}
	}
	return j
}

// SourceOf returns the source branch's commit if head is a merged result, or else "".
// A merge train's source may be squashed or rebased, and is no commit of the merge request.
func (m MergeRequest) SourceOf(head string) string {
	if m.Train || head != m.result || head == m.source {
		return ""
	}
	return m.source
}

// DefaultBranchOf returns the default branch if root is the runner's checkout, which does not record it, or else "".
func (j Job) DefaultBranchOf(root string) string {
	own, ownErr := os.Stat(j.dir)
	asked, err := os.Stat(root)
	if ownErr != nil || err != nil || !os.SameFile(own, asked) {
		return ""
	}
	return j.defaultBranch
}

// Serves reports whether a URL is on the job's site.
func (j Job) Serves(address string) bool {
	return j.site != "" && strings.HasPrefix(strings.ToLower(address)+"/", strings.ToLower(j.site)+"/")
}

// Hosts reports whether a remote is certain to be on the job's GitLab. A runner may reach that by
// another name, its clone_url, and then only the job's token in the address shows it.
func (j Job) Hosts(remote gitrepo.Remote) bool {
	server, path := remote.Web()
	if remote.IsSSH() {
		return j.sshHost != "" && strings.EqualFold(server, "https://"+j.sshHost)
	}
	return j.Serves(server+"/"+path) || j.token != "" && strings.Contains(remote.Address(), ":"+j.token+"@")
}

// SiteOf returns the URL, with its path prefix, of the GitLab that has a remote. It is "" if the job cannot tell,
// and never another server than the remote's.
func (j Job) SiteOf(remote gitrepo.Remote) string {
	server, path := remote.Web()
	switch {
	case remote.IsSSH() && j.Hosts(remote), !remote.IsSSH() && j.Serves(server+"/"+path):
		return j.site
	case !remote.IsSSH() && j.IsOf(remote):
		return strings.TrimSuffix(server+"/"+path, "/"+j.project)
	}
	return ""
}

// IsOf reports whether a remote on GitLab has the path of the job's project.
func (j Job) IsOf(remote gitrepo.Remote) bool {
	server, path := remote.Web()
	if !remote.IsSSH() && j.Serves(server+"/"+path) {
		return strings.EqualFold(server+"/"+path, j.site+"/"+j.project)
	}
	return j.project != "" && server != "" && strings.HasSuffix("/"+path, "/"+j.project)
}

// Credentials have the job's token, which may fetch and not push. They are zero for a remote that is not on the job's site.
func (j Job) Credentials(remote gitrepo.Remote) gitrepo.Credentials {
	if server, path := remote.Web(); j.token == "" || remote.IsSSH() || !j.Serves(server+"/"+path) {
		return gitrepo.Credentials{}
	}
	return gitrepo.Credentials{User: "gitlab-ci-token", Token: j.token}
}

// InFork reports whether a fork runs the pipeline, for a merge request to another project.
func (j Job) InFork() bool {
	return j.MergeRequest.project != "" && j.MergeRequest.project != j.project
}

// Target returns the address, on the job's site, of the project that has the merge request.
func (j Job) Target() (gitrepo.Remote, error) {
	address, err := url.JoinPath(j.site, j.MergeRequest.project+".git")
	if err != nil {
		return gitrepo.Remote{}, err
	}
	return gitrepo.ParseRemote(address)
}

// TargetBeside is [Job.Target] by the name that the checkout's remote has for the site.
func (j Job) TargetBeside(origin gitrepo.Remote) (gitrepo.Remote, error) {
	if !j.InFork() {
		return origin, nil
	}
	site := strings.TrimSuffix(strings.TrimSuffix(origin.String(), ".git"), j.project)
	return gitrepo.ParseRemote(site + j.MergeRequest.project + ".git")
}
