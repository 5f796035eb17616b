package report

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/internal/htmlpage"
	"github.com/snug-k8s/snug/internal/chart"
	"github.com/snug-k8s/snug/internal/words"
	"github.com/snug-k8s/snug/size"
)

const (
	// A chart has a column for each hour; on a large page, where they are most of its size, for every two.
	hourlyColumns, largePage = 14 * 24, 500
	// A column is one byte, and the highest stands for no sample.
	gapByte = 255
)

// A row is one container of the page.
type row struct {
	gitops.Container
	Anchor    string
	Action    string
	Rank      int // of the action
	Saved     string
	Resources [2]resourceCell
	Values    []valueRow
	Facts     string
	WouldSave []string
	Data      rowData
}

type resourceCell struct {
	Order          int64 // what the column sorts by
	Request, Limit shift
	Used           string
}

// A shift is a value, and what it becomes or would become.
type shift struct{ From, To, Withheld string }

type valueRow struct {
	Field  size.Field
	Shift  shift
	Source string
}

// rowData is what the scripts read of a row.
type rowData struct {
	CPU    *chartData `json:"cpu,omitempty"`
	Memory *chartData `json:"memory,omitempty"`
}

// chartData is a [chart.Chart] for chart.js.
type chartData struct {
	Top     float64 `json:"top"`
	Ceiling float64 `json:"ceiling"`
	Peaks   string  `json:"peaks"`
	Means   string  `json:"means,omitempty"`
	// A level is its kind, name, amount and text. A list is half the size of an object.
	Levels [][4]string `json:"levels,omitempty"`
	Kills  []int64     `json:"kills,omitempty"`
}

func newRow(c gitops.Container, i int, plan *gitops.Plan) row {
	r := row{Container: c, Anchor: "c" + strconv.Itoa(i), Action: action(c), Saved: htmlpage.Typeset(saved(c))}
	r.WouldSave = potentials(c, plan.Prices)
	r.Rank = rank(c)
	for n, res := range []size.Resource{size.CPU, size.Memory} {
		r.Resources[n] = resourceCell{Order: c.Current.Request(res), Request: newShift(c, res.Request())}
		if f := res.Limit(); c.Proposed.Has(f) {
			r.Resources[n].Limit = newShift(c, f)
		}
	}
	for _, f := range size.Fields() {
		if source, traced := c.Sources[f]; traced {
			r.Values = append(r.Values, valueRow{f, newShift(c, f), source.File + ":" + strconv.Itoa(source.Line)})
		} else if c.Proposed.Has(f) {
			r.Values = append(r.Values, valueRow{f, newShift(c, f), ""})
		}
	}
	if u := c.Usage; u != nil {
		r.Resources[0].Used, r.Resources[1].Used = "p95 "+chart.Amount(size.CPU, 1000*u.CPUP95Cores), "peak "+u.MemoryPeak()
		r.Facts = facts(c)
	}
	columns := hourlyColumns
	if len(plan.Containers) > largePage {
		columns /= 2
	}
	r.Data = rowData{newChartData(chart.New(c, size.CPU, plan.At, columns)), newChartData(chart.New(c, size.Memory, plan.At, columns))}
	return r
}

func newShift(c gitops.Container, f size.Field) shift {
	s := shift{From: cmp.Or(words.Value(c.Current, f), "unset")}
	if words.Value(c.Proposed, f) != words.Value(c.Current, f) {
		s.To = words.Value(c.Proposed, f)
	} else if withheld(c, f) {
		s.Withheld = words.Value(c.Recommended, f)
	}
	return s
}

func facts(c gitops.Container) string {
	coverage := fmt.Sprintf("%.1f of %d days covered", c.Usage.CoverageHours/24, c.Usage.Days())
	parts := []string{words.Count(c.Usage.Pods, "pod"), coverage}
	if !c.Usage.OOMUnknown {
		parts = append(parts, words.Count(c.Usage.OOMKills, "OOM kill"))
	}
	for _, r := range c.Retargets {
		parts = append(parts, fmt.Sprintf("autoscaler's %s target %d%% → %d%%", r.Resource, r.From, r.To))
	}
	for _, h := range c.Heaps {
		parts = append(parts, heapMovement(h))
	}
	if c.Scaling != nil {
		parts = append(parts, c.Scaling.String())
	}
	return strings.Join(parts, " · ")
}

func newChartData(c *chart.Chart) *chartData {
	if c == nil {
		return nil
	}
	d := &chartData{Top: math.Round(c.Top*10) / 10, Ceiling: math.Ceil(c.Ceiling()), Peaks: pack(c.Peaks, c.Top)}
	if c.Resource == size.CPU { // Memory is sized by its peak alone.
		d.Means = pack(c.Means, c.Top)
	}
	for _, l := range c.Levels {
		d.Levels = append(d.Levels, [4]string{string(l.Kind), l.Name, strconv.FormatInt(l.Amount, 10), words.Amount(c.Resource, l.Amount)})
	}
	for _, kill := range c.Kills {
		d.Kills = append(d.Kills, kill.Unix())
	}
	return d
}

// pack gives each value a byte, rounding up so that no peak is drawn lower than
// it was. The scale is a square root, which keeps detail far below one spike.
func pack(values []float64, top float64) string {
	packed := make([]byte, len(values))
	for i, v := range values {
		switch {
		case math.IsNaN(v):
			packed[i] = gapByte
		case v > 0:
			packed[i] = byte(math.Ceil((gapByte - 1) * math.Sqrt(min(v/top, 1))))
		}
	}
	return base64.StdEncoding.EncodeToString(packed)
}
