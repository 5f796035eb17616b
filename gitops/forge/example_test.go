package forge_test

import (
	"context"
	"fmt"
	"log"

	"github.com/snug-k8s/snug/gitops/forge"
	"github.com/snug-k8s/snug/gitops/pr"
)

// The host and its token are what pr.Run needs to open pull requests.
func ExampleNewGitHub() {
	host, err := forge.NewGitHub(forge.Options{Repository: "acme/fleet", Token: "example"})
	if err != nil {
		log.Fatal(err)
	}
	token, err := host.Token(context.Background()) // only an App's takes a request
	if err != nil {
		log.Fatal(err)
	}
	options := pr.Options{Repository: "https://github.com/acme/fleet", Forge: host, Token: token}
	fmt.Println(options.Token)
	// Output: example
}
