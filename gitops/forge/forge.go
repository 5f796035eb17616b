// Package forge lists, opens and edits the pull requests of one repository on
// a code host. It knows nothing of what they are for.
package forge

// A State is where a pull request stands.
type State string

// The states of a pull request.
const (
	Open   State = "open"
	Closed State = "closed" // without a merge
	Merged State = "merged"
)

// A PullRequest is from one branch of the repository to another. Those from
// forks are never returned.
type PullRequest struct {
	Number int
	URL    string
	State  State
	Title  string
	Body   string
	Branch string
	Base   string
	Commit string // the branch's head, or what it was when the pull request ended
	Mine   bool   // opened by the account that the token belongs to
}

// A Comment is in a pull request's conversation.
type Comment struct {
	Body string
	Mine bool
}

// MaxBody is the most bytes that every forge accepts in a pull request's body.
const MaxBody = 65536
