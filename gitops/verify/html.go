package verify

import (
	_ "embed"
	"fmt"
	"io"

	"github.com/snug-k8s/snug/gitops/internal/htmlpage"
	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/internal/words"
)

//go:embed page.html
var pageMarkup string

var pageTemplate = htmlpage.Template(pageMarkup)

// A page is what page.html shows.
type page struct {
	htmlpage.Head
	Summary, Notices        []string
	Until, Currency, Legend string
	Tiles                   []htmlpage.Tile
	Rows                    []row
	Totals                  []grid
}

type row struct {
	Change
	Title, Place, Dates, Saved string
	Moves                      []string
	Evidence                   grid
}

// WriteHTML writes the result as one page that loads nothing and has no script. Names and messages stay text.
func (r *Result) WriteHTML(w io.Writer) error {
	p := page{
		Head: htmlpage.NewHead(""), Summary: r.summary(), Notices: r.Notices, Until: words.Minute(r.At),
		Currency: r.Prices.Currency, Legend: legend, Totals: r.totals(),
		Rows: convert.Slice(r.Changes, func(c Change) row {
			return row{c, c.name(), c.place(), c.dates(), htmlpage.Typeset(c.saved()), c.moves(), c.evidence()}
		}),
	}
	if len(r.Changes) > 0 {
		p.Summary = p.Summary[:1] // The tiles have the saving.
		p.Tiles = append(htmlpage.SavingTiles("Realised", r.Saving, r.Prices), htmlpage.Tile{
			Label: "Verified", Value: fmt.Sprint(r.Count(Verified)), Unit: fmt.Sprint("of ", len(r.Changes)),
			Detail: fmt.Sprint(r.Count(Regressed), " regressed"),
		})
	}
	return htmlpage.Write(w, pageTemplate(), p)
}
