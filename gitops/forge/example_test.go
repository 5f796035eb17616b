package forge_test

import (
	"fmt"

	"github.com/snug-k8s/snug/gitops/forge"
)

// NewGitHub finds a mistake in the options before any request is sent.
func ExampleNewGitHub() {
	_, err := forge.NewGitHub(forge.Options{URL: "https://github.example.com", Repository: "fleet", Token: "token"})
	fmt.Println(err)
	// Output: "fleet" does not name a repository: its address must end in owner/name
}
