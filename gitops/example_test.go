package gitops_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/size"
)

func ExampleScan() {
	plan, err := gitops.Scan(context.Background(), os.DirFS("../examples/gitops"), gitops.Options{Dir: "apps/shop/overlays/staging"})
	if err != nil {
		log.Fatal(err)
	}
	for _, c := range plan.Containers {
		source := c.Sources[size.RequestCPU]
		fmt.Printf("%s requests %s CPU at %s:%d\n", c.ID(), c.Current.Text(size.RequestCPU), source.File, source.Line)
	}
	// Output:
	// shop-staging/Deployment/api requests 1 CPU at apps/shop/base/api.yaml:20
	// shop-staging/Deployment/worker requests 100m CPU at apps/shop/base/worker.yaml:18
}
