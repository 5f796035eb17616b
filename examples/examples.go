// Package examples holds the GitOps repository that snug demo runs on.
package examples

import "embed"

// Files has the repository in the directory gitops, and what snug init writes in workflows and gitlab.
//
//go:embed all:gitops workflows gitlab
var Files embed.FS
