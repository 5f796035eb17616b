package render_test

import (
	"context"
	"fmt"
	"log"
	"testing/fstest"

	"github.com/snug-k8s/snug/render"
	"github.com/snug-k8s/snug/size"
)

func Example() {
	files := fstest.MapFS{"shop/api.yaml": {Data: []byte(`apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  template:
    spec:
      containers:
        - name: app
          resources: {requests: {cpu: 2}} # a guess
`)}}
	ctx := context.Background()
	repo, err := render.Load(ctx, files, render.Options{})
	if err != nil {
		log.Fatal(err)
	}
	app := repo.Apps()[0]
	api := app.Workloads[0]
	c := api.Containers[0]
	fmt.Println(c.Resources, "from", c.Sources[size.RequestCPU])

	change, err := repo.Edit(ctx, []render.Want{{
		Ref:       render.Ref{App: app.Name, Workload: api.ID, Container: c.Name},
		Resources: c.Resources.With(size.RequestCPU, 250),
	}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s", change.Files[0].New)
	// Output:
	// requests.cpu=2 from {shop/api.yaml 9}
	// apiVersion: apps/v1
	// kind: Deployment
	// metadata: {name: api}
	// spec:
	//   template:
	//     spec:
	//       containers:
	//         - name: app
	//           resources: {requests: {cpu: 250m}} # a guess
}
