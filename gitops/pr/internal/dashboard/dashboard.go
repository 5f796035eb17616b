// Package dashboard words the one issue that sums up a repository: what was saved, what is open, what is being watched,
// what waits, and what settings would free. It does no I/O.
//
// The body ends with the data that it shows. That lets a run leave the body alone while figures only drift,
// and keep what it shows of the clusters that the run knows nothing of.
package dashboard

import (
	"errors"
	"regexp"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/prdata"
)

const (
	version = "1"
	// mostRows is as many as a person reads of one list.
	mostRows = 20
)

var dataPattern = regexp.MustCompile(`<!-- snug:dashboard:v(\d+) (\S+) -->`)

// A board is what the issue shows. It is a stored format: fields are added, and never renamed.
type board struct {
	Base     string             `json:"base"`
	Currency string             `json:"currency"`
	Clusters map[string]cluster `json:"clusters"`
	// Rows is the most that each list has. It is lower than mostRows if more did not fit.
	Rows    int   `json:"rows"`
	Open    []row `json:"open,omitempty"`
	Watched []row `json:"watched,omitempty"`
	Waiting []row `json:"waiting,omitempty"`
	Holds   []row `json:"holds,omitempty"`
}

// A cluster has the sums of a month's savings.
type cluster struct {
	Realised float64            `json:"realised,omitempty"`
	Open     float64            `json:"open,omitempty"`
	Waiting  float64            `json:"waiting,omitempty"`
	Settings map[string]float64 `json:"settings,omitempty"`
}

// A row is one line of a list. Its texts are plain, and not Markdown.
type row struct {
	Cluster string `json:"cluster,omitempty"`
	Name    string `json:"name"`
	// Status is a state or a setting, and Text says more.
	Status string `json:"status,omitempty"`
	Text   string `json:"text,omitempty"`
	Number int    `json:"number,omitempty"`
	URL    string `json:"url,omitempty"`
	// Priority comes before the money in a list's order.
	Priority int     `json:"priority,omitempty"`
	PerMonth float64 `json:"perMonth,omitempty"`
}

func (b *board) lists() [4]*[]row { return [...]*[]row{&b.Open, &b.Watched, &b.Waiting, &b.Holds} }

// Title is that of a new issue.
func Title(base string) string { return "snug dashboard: " + base }

// A Shown is an issue as it was last written.
type Shown struct {
	board *board // nil if there is no data, or it is damaged or newer
	// Newer says that another version of snug wrote it.
	Newer bool
}

// Parse reads an issue of snug's own account, and reports whether it is the dashboard of a base branch.
// The data tells, so that the issue may be renamed. Without data, the title does.
func Parse(title, body, base string) (shown Shown, isDashboard bool) {
	if all := dataPattern.FindAllStringSubmatch(body, -1); all != nil {
		last := all[len(all)-1] // an earlier one is a name that looks like data
		if last[1] != version {
			return Shown{Newer: true}, true
		}
		shown.board = prdata.Unpack[board](last[2])
	}
	if shown.board == nil {
		return shown, title == Title(base)
	}
	return shown, shown.board.Base == base
}

// ErrNothingKnown means that a run has no figures for any cluster as a whole.
var ErrNothingKnown = errors.New("this run has the usage of no whole cluster")

// Body returns what the issue should say after a run, in at most so many bytes. While figures only drift, that is what it said before.
func Body(shown Shown, run Run, maxBytes int) (string, error) {
	next, known := run.over(shown.board)
	if !known {
		return "", ErrNothingKnown
	}
	if old := shown.board; old != nil && old.isCloseTo(next, noticeable(run.Plan.Prices)) {
		if body, err := old.body(run.Forge); err != nil || len(body) <= maxBytes {
			return body, err
		}
	}
	for next.Rows = mostRows; next.Rows > 0; next.Rows /= 2 {
		for _, list := range next.lists() {
			*list = (*list)[:min(len(*list), next.Rows)]
		}
		if body, err := next.body(run.Forge); err != nil || len(body) <= maxBytes {
			return body, err
		}
	}
	return "", errors.New("there are too many clusters for one issue: turn it off, and use snug verify and snug plan")
}

// noticeable is the least change of a figure that is worth a write: the price of half a GiB, like the default minSaving.
func noticeable(prices gitops.Prices) float64 { return prices.GiBMonth / 2 }

// Retired returns the body of a dashboard that is turned off. It keeps only what snug knows the issue by.
func Retired(base string) (string, error) {
	data, err := (&board{Base: base}).data()
	return "The dashboard is turned off. Set `pullRequests.dashboard: true`, and snug opens this issue again.\n\n" + data, err
}

func (b *board) data() (string, error) {
	packed, err := prdata.Pack(b)
	return "<!-- snug:dashboard:v" + version + " " + packed + " -->", err
}

// Text returns a body as a reader sees it.
func Text(body string) string { return dataPattern.ReplaceAllString(body, "") }
