package prom_test

import (
	"context"
	"fmt"
	"log"

	"github.com/snug-k8s/snug/recommend/prom"
	"github.com/snug-k8s/snug/size"
)

func Example() {
	reader, err := prom.New(prom.Options{URL: server.URL, Matchers: map[string]string{"k8s_cluster": "prod"}})
	if err != nil {
		log.Fatal(err)
	}
	api := size.WorkloadID{Namespace: "two", Kind: "Deployment", Name: "api"}
	usage, err := reader.Read(context.Background(), []size.WorkloadID{api}, end)
	if err != nil {
		log.Fatal(err)
	}
	memory := usage[api].Containers["app"].Memory
	fmt.Println(size.Memory.Format(int64(memory[len(memory)-1])), "in the last", usage[api].Step)
	// Output: 200Mi in the last 5m0s
}
