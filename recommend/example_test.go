package recommend_test

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

func ExampleDecide() {
	history := &recommend.History{CPU: slices.Repeat(recommend.Series{0.1}, 336), Memory: slices.Repeat(recommend.Series{200 << 20}, 336)}
	current, _ := size.Parse("requests.cpu=1 requests.memory=1Gi")
	d := recommend.Decide(recommend.Input{
		Pod:   corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Resources: current.Requirements()}}},
		Usage: &recommend.Usage{Start: time.Unix(0, 0), Step: time.Hour, Containers: map[string]*recommend.History{"app": history}},
	})[0]
	fmt.Println(d.Action, d.Proposed)
	// Output: change requests.cpu=130m requests.memory=256Mi
}
