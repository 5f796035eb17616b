package review_test

import (
	"context"
	"fmt"
	"io/fs"
	"log"
	"testing/fstest"

	"github.com/snug-k8s/snug/gitops/review"
)

func ExampleRun() {
	withMemory := func(memory string) fs.FS {
		return fstest.MapFS{"shop/api.yaml": {Data: []byte(`apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  template:
    spec:
      containers:
        - name: app
          resources:
            limits: {memory: ` + memory + "}\n")}}
	}
	result, err := review.Run(context.Background(), review.Options{Base: withMemory("1Gi"), Head: withMemory("512m")})
	if err != nil {
		log.Fatal(err)
	}
	for _, m := range result.Remarks() {
		fmt.Println(m.Severity, m.Code, m.File, m.Line)
		fmt.Println(m.Text)
	}
	// Output:
	// risk unit-typo shop/api.yaml 10
	// limits.memory is 512m, which is too little to start a process in. The unit looks wrong. Set limits.memory to 512Mi.
}
