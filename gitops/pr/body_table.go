package pr

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/markdown"
	"github.com/snug-k8s/snug/internal/words"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

func valueRows(label string, c gitops.Container) string {
	var b strings.Builder
	row := func(what, old, proposed, seen string) {
		b.WriteString(markdown.Row(label, what, old, "**"+proposed+"**", seen))
		label = ""
	}
	for _, f := range c.Current.Diff(c.Proposed) {
		row(string(f), value(c.Current, f), value(c.Proposed, f), observed(c.Usage, f.Resource()))
	}
	for _, t := range movedTargets(c) {
		row(fmt.Sprintf("%s target of %s", t.Resource, markdown.Code(t.Kind+"/"+t.Name)), fmt.Sprintf("%d%%", t.From), fmt.Sprintf("%d%%", t.To), "")
	}
	for _, p := range c.ResizePolicy {
		row("resizePolicy."+string(p.ResourceName), "none", string(p.RestartPolicy), "")
	}
	return b.String()
}

func observed(u *recommend.Summary, res size.Resource) string {
	if u == nil {
		return "no data"
	}
	span := amount(u.CoverageHours/24) + " days"
	if u.CoverageHours < 48 {
		span = amount(u.CoverageHours) + " h"
	}
	if res == size.CPU {
		return fmt.Sprintf("p95 %s in %s", res.Format(int64(math.Round(u.CPUP95Cores*1000))), span)
	}
	text := fmt.Sprintf("peak %s in %s", u.MemoryPeak(), span)
	if u.OOMKills > 0 {
		text += ", " + words.Count(u.OOMKills, "OOM kill")
	}
	return text
}

func value(r size.Resources, f size.Field) string { return cmp.Or(r.Text(f), "none") }
