package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"

	gitconfig "github.com/go-git/go-git/v5/plumbing/format/config"
)

// A checkout is what a working tree knows of where it came from. Both fields may be empty.
type checkout struct {
	urls   []string // of every remote
	branch string   // origin's default branch, or else the one that is checked out
}

// readCheckout reads plain files, since go-git refuses to open a sparse
// checkout. What cannot be read is left for the renderer to infer.
func readCheckout(root string) checkout {
	own := follow(root, ".git", "gitdir:", filepath.Join(root, ".git"))
	shared := follow(own, "commondir", "", own)
	var c checkout
	cfg := gitconfig.New()
	if data, err := os.ReadFile(filepath.Join(shared, "config")); err == nil &&
		gitconfig.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\ufeff")))).Decode(cfg) == nil {
		for _, remote := range cfg.Section("remote").Subsections {
			c.urls = append(c.urls, remote.OptionAll("url")...)
		}
	}
	if c.branch = lineAfter(filepath.Join(shared, "refs", "remotes", "origin", "HEAD"), "ref: refs/remotes/origin/"); c.branch == "" {
		c.branch = lineAfter(filepath.Join(own, "HEAD"), "ref: refs/heads/")
	}
	return c
}

// follow returns the directory that a file in dir points to, as those of a linked worktree do.
func follow(dir, file, prefix, otherwise string) string {
	switch target := lineAfter(filepath.Join(dir, file), prefix); {
	case target == "":
		return otherwise
	case filepath.IsAbs(target):
		return target
	default:
		return filepath.Join(dir, target)
	}
}

func lineAfter(file, prefix string) string {
	data, err := os.ReadFile(file)
	if rest, ok := strings.CutPrefix(string(data), prefix); ok && err == nil {
		return strings.TrimSpace(rest)
	}
	return ""
}
