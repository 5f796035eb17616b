package forgeapi

import (
	"fmt"
	"strings"
)

var mergeRequestWords = strings.NewReplacer(
	"pull request", "merge request", "Pull request", "Merge request", "PULL REQUEST", "MERGE REQUEST",
)

// Say returns a text of snug's own in the forge's words. A nil kind has GitHub's.
func (k *Kind) Say(text string) string {
	if k == nil || !k.mergeRequests {
		return text
	}
	return mergeRequestWords.Replace(text)
}

// Ref returns the short name of a pull request. On GitLab, #12 would be an issue.
func (k *Kind) Ref(number int) string {
	if k == nil || !k.mergeRequests {
		return fmt.Sprint("#", number)
	}
	return fmt.Sprint("!", number)
}

// WordsOf returns a kind that has the words for the pull request at a URL, for those who have only its link.
func WordsOf(url string) *Kind {
	if strings.Contains(url, "/-/merge_requests/") {
		return GitLabKind
	}
	return GitHubKind
}
