package size_test

import (
	"fmt"

	"github.com/snug-k8s/snug/size"
)

func ExampleResources_Request() {
	r, _ := size.Parse("limits.cpu=0.5")
	fmt.Println(r.Request(size.CPU), r.Has(size.RequestCPU))
	// Output: 500 false
}
