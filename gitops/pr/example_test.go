package pr_test

import (
	"context"
	"fmt"
	"io/fs"
	"log"
	"os"
	"testing/fstest"
	"time"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/pr"
	"github.com/snug-k8s/snug/internal/gitrepo"
	"github.com/snug-k8s/snug/size"
)

// With no forge, Run only pushes. A real Plan function calls [gitops.Build].
func ExampleRun() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := gitrepo.Init(ctx, dir, fstest.MapFS{file: {Data: []byte(manifest)}}, gitrepo.Author{Name: "Example"}, time.Now()); err != nil {
		log.Fatal(err)
	}

	result, err := pr.Run(ctx, pr.Options{Repository: dir, Plan: func(ctx context.Context, files fs.FS, _ string) (*gitops.Plan, error) {
		plan, err := gitops.Scan(ctx, files, gitops.Options{})
		if err == nil {
			plan.Containers[0].Proposed = plan.Containers[0].Current.With(size.RequestCPU, 250)
		}
		return plan, err
	}})
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range result.PullRequests {
		fmt.Println(p.Outcome, p.Branch, p.Title)
	}
	// Output: pushed snug/shop Right-size shop
}
