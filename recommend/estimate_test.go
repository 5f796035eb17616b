package recommend_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// TestDurableCPU draws a day as a letter, oldest first: B has four busy hours at
// 800m, F is at 800m throughout, and a dot stays at 50m. Where memory is due,
// CPU has the chance to come along.
func TestDurableCPU(t *testing.T) {
	for _, tc := range []struct {
		name, days   string
		memory       int64 // Mi; 256 is not due
		from, wanted int64
	}{
		{"Monday morning", "BBBBB..BBBBB..", 1024, 950, 950},
		{"after a long weekend", "..BBBBB..BBBB....", 1024, 950, 950},
		{"a long weekend in one week of history", "BBB....", 1024, 950, 950},
		{"busy once a week", "B......B......", 1024, 950, 950},
		{"too large comes down to the weekday need", "BBBBB..BBBBB..", 256, 4000, 950},
		{"one burst is forgotten", "..FF..........", 256, 950, 70},
		{"quiet for a week", "BBBBBBB.......", 256, 950, 950},
		{"quiet for longer", "BBBBBB........", 256, 950, 70},
		{"less than twice the need stays", "FFFFFFFFFFFFFF", 256, 1800, 1800},
		{"a little short for a day stays", ".............F", 256, 700, 700},
		{"far short for a day is raised", ".............F", 256, 500, 950},
		{"a little short every day is raised", "FFFFFFFFFFFFFF", 256, 750, 950},
	} {
		t.Run(tc.name, func(t *testing.T) {
			h := &recommend.History{}
			for _, d := range tc.days {
				for hour := range 24 {
					cores := float32(0.05)
					if d == 'F' || d == 'B' && hour >= 9 && hour < 13 {
						cores = 0.8
					}
					h.CPU, h.Memory = append(h.CPU, cores), append(h.Memory, 200<<20)
				}
			}
			current := size.Resources{}.With(size.RequestCPU, tc.from).With(size.RequestMemory, tc.memory*size.Mi)
			d := recommend.Decide(recommend.Input{
				Pod:   corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Resources: current.Requirements()}}},
				Usage: &recommend.Usage{Start: time.Unix(0, 0), Step: time.Hour, Containers: map[string]*recommend.History{"app": h}},
			})[0]
			if got := d.Proposed.Request(size.CPU); got != tc.wanted {
				t.Errorf("got %dm, want %dm: %v", got, tc.wanted, d.Reasons)
			}
		})
	}
}

func TestAGenerousGuessIsLowered(t *testing.T) {
	h := &recommend.History{}
	for range 7 * 24 {
		h.CPU, h.Memory = append(h.CPU, 0.05), append(h.Memory, 200<<20)
	}
	current := size.Resources{}.With(size.RequestCPU, 500).With(size.RequestMemory, size.Gi)
	d := recommend.Decide(recommend.Input{
		Pod:   corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Resources: current.Requirements()}}},
		Usage: &recommend.Usage{Start: time.Unix(0, 0), Step: time.Hour, Containers: map[string]*recommend.History{"app": h}},
	})[0]
	if got, want := d.Proposed.String(), "requests.cpu=70m requests.memory=256Mi"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
