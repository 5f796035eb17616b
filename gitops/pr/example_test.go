package pr_test

import (
	"context"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/pr"
	"github.com/snug-k8s/snug/size"
)

// With no forge, Run only pushes. A real Plan function calls [gitops.Build].
func ExampleRun() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := commitCopy(filepath.Join("..", "..", "examples", "gitops"), dir); err != nil {
		log.Fatal(err)
	}

	plan := func(ctx context.Context, files fs.FS, _ string) (*gitops.Plan, error) {
		plan, err := gitops.Scan(ctx, files, gitops.Options{Dir: "apps/shop/overlays/staging"})
		if err == nil {
			plan.Containers[0].Proposed = plan.Containers[0].Current.With(size.RequestCPU, 250)
		}
		return plan, err
	}
	result, err := pr.Run(context.Background(), pr.Options{Repository: dir, Plan: plan, Narrowed: true})
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range result.PullRequests {
		fmt.Println(p.Outcome, p.Branch, p.Title)
	}
	// Output: pushed snug/shop-staging Right-size shop-staging
}

// commitCopy makes a repository in dir, with the files under source.
func commitCopy(source, dir string) error {
	if err := os.CopyFS(dir, os.DirFS(source)); err != nil {
		return err
	}
	repo, err := git.PlainInit(dir, false)
	if err != nil {
		return err
	}
	tree, err := repo.Worktree()
	if err != nil {
		return err
	}
	if _, err := tree.Add("."); err != nil {
		return err
	}
	_, err = tree.Commit("Add the manifests", &git.CommitOptions{Author: &object.Signature{Name: "Example", When: time.Now()}})
	return err
}
