// Package examples holds the GitOps repository that snug demo runs on.
package examples

import "embed"

// Files has the repository in the directory gitops, and what snug init writes in workflows.
//
//go:embed all:gitops workflows
var Files embed.FS
