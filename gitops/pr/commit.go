package pr

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/gitrepo"
)

const (
	branchPrefix = "snug/"
	maxName      = 80 // keeps a branch and a title well inside GitHub's 255 characters
	sealTrailer  = "Snug-Seal: "
)

// The address is reserved, so that no account can claim the commits.
var author = gitrepo.Author{Name: "snug", Email: "snug@snug.invalid"}

var (
	notInBranch = regexp.MustCompile(`[^a-z0-9]+`)
	// Forges and CI act on "@user", "fixes #1", "[skip ci]" and URLs in titles and messages.
	notInMessage = regexp.MustCompile(`[^\pL\pN._/()-]+`)
)

// branchName is stable, and differs for different arguments. An empty base is
// the default branch.
func branchName(base, app string) string {
	name := strings.Trim(notInBranch.ReplaceAllString(strings.ToLower(base+"-"+app), "-"), "-")
	if base != "" || name != app || name == "" || len(name) > maxName {
		// A name that needs no hash has no underscore, so the two kinds cannot meet.
		sum := sha256.Sum256([]byte(base + "\x00" + app))
		name = fmt.Sprintf("%.*s_%x", maxName, name, sum[:4])
	}
	return branchPrefix + name
}

func plain(name string) string { return notInMessage.ReplaceAllString(name, "_") }

func title(app string, changes []gitops.Container) string {
	name := fmt.Sprintf("%.*s", maxName, plain(app))
	if slices.ContainsFunc(changes, func(c gitops.Container) bool { return c.Urgent }) {
		return "Raise memory in " + name + " (urgent)"
	}
	return "Right-size " + name
}

func commitMessage(app string, changes []gitops.Container) string {
	var b strings.Builder
	b.WriteString(title(app, changes) + "\n\nSet requests and limits from observed usage.\n\n")
	fmt.Fprintf(&b, "Snug-App: %s\n", plain(app))
	for _, c := range changes {
		fmt.Fprintf(&b, "Snug-Change: %s %s", plain(c.ID().String()), plain(c.Container))
		for _, f := range c.Current.Diff(c.Proposed) {
			fmt.Fprintf(&b, " %s=%s->%s", f, value(c.Current, f), value(c.Proposed, f))
		}
		b.WriteString("\n")
	}
	return b.String()
}

// seal adds a checksum of the message, parent and tree. An amended or rebased
// commit keeps its author and trailers, but no longer fits the checksum.
func seal(message string, parent, tree gitrepo.Hash) string {
	sum := sha256.Sum256(slices.Concat(parent[:], tree[:], []byte(message)))
	return fmt.Sprintf("%s%sv1 %x\n", message, sealTrailer, sum[:12])
}

func isSealed(c gitrepo.Commit) bool {
	message, _, _ := strings.Cut(c.Message, "\n"+sealTrailer)
	return len(c.Parents) == 1 && c.Committer == author && c.Message == seal(message+"\n", c.Parents[0], c.Tree)
}
