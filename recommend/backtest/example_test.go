package backtest_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/snug-k8s/snug/recommend/backtest"
)

func Example() {
	series, err := backtest.ReadTraces("usage.csv", strings.NewReader(`series,t,cpu_cores,memory_bytes
api,0,0.1,200e6
api,86400,0.1,400e6
api,172800,0.1,400e6
`))
	if err != nil {
		log.Fatal(err)
	}
	result, err := backtest.Run(context.Background(), series, 1)
	if err != nil {
		log.Fatal(err)
	}
	snug := result.Scores[0]
	fmt.Println("days over memory:", snug.MemoryOverDays, "raised:", snug.MemoryRaisedDays)
	if err := backtest.WriteDecisions(os.Stdout, result.Decisions); err != nil {
		log.Fatal(err)
	}
	// Output:
	// days over memory: 1 raised: 1
	// series,day,cpu_cores,memory_bytes
	// api,1,0.13,251658240
	// api,2,0.13,486539264
}
