package actuate_test

import (
	"context"
	"fmt"

	"github.com/snug-k8s/snug/gitops/actuate"
)

// There is no default cluster: the caller names one, with usage and a policy.
func ExampleOnce() {
	_, err := actuate.Once(context.Background(), actuate.Options{Namespace: "shop", DryRun: true})
	fmt.Println(err)
	// Output: actuate: Options need Cluster, Usage and Policy
}
