package chart

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

func TestColumnsKeepPeaksAndGaps(t *testing.T) {
	const step, perDay = 5 * time.Minute, 288
	end := time.Date(2026, time.January, 15, 0, 0, 0, 0, time.UTC)
	// A day before the window and a day after it are not drawn.
	cpu := slices.Repeat(recommend.Series{0.125}, 16*perDay)
	cpu[0], cpu[len(cpu)-1], cpu[3*perDay+7] = 9, 9, 2
	copy(cpu[5*perDay:], recommend.NewSeries(perDay))
	c := gitops.Container{Container: "app", Usage: &recommend.Summary{}, History: &recommend.Usage{
		Start: end.AddDate(0, 0, -15), Step: step, Containers: map[string]*recommend.History{"app": {CPU: cpu}},
	}}
	days := New(c, size.CPU, end, 14)
	if days.Top != 2000 || days.Peaks[1] != 125 || days.Peaks[2] != 2000 || days.Means[2] > 132 || !math.IsNaN(days.Peaks[4]) {
		t.Errorf("top %v, peaks %v, means %v", days.Top, days.Peaks, days.Means)
	}
	lines := strings.Split(days.Text(false), "\n")
	if top, bottom := lines[0], lines[rows-1]; top != "       2 ┤  █" || bottom != "         │▅▅█▅ ▅▅▅▅▅▅▅▅▅" {
		t.Errorf("the drawing is\n%s", days.Text(false))
	}
	if New(c, size.Memory, end, 14) != nil {
		t.Error("memory has a chart without a sample")
	}
}
