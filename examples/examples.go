// Package examples holds the GitOps repository that snug demo runs on.
package examples

import "embed"

// Files has the repository in the directory gitops.
//
//go:embed all:gitops
var Files embed.FS
