package fetch

import (
	"fmt"
	"testing"

	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/recommend/prom/internal/series"
)

func TestSelectorsThatDifferOnlyInTheirMetricAreSentAsOne(t *testing.T) {
	pods := []Matcher{OneOf("pod", "a", "b")}
	all := bundles([]Selector{
		{Metric: "cpu", matchers: pods, To: 9},
		{Metric: "later", matchers: pods, From: 5, To: 9},
		{Metric: "earlier", matchers: pods, To: 5},
		{Metric: "narrower", matchers: []Matcher{OneOf("pod", "a")}, To: 9},
		{Metric: "memory", matchers: pods, To: 9},
		{Metric: "cpu", matchers: pods, To: 9, Exact: true},
	})
	var sent []string
	for _, b := range all {
		m := b.labelMatchers()
		sent = append(sent, fmt.Sprint(m[0].Type, " ", m[0].Value, " ", m[1].Value))
	}
	expect.Equal(t, sent, []string{"RE cpu|memory a|b", "EQ later a|b", "EQ earlier a|b", "EQ narrower a", "EQ cpu a|b"})
	expect.Equal(t, all[0].selectorOf(series.Labels{"__name__": "memory"}).Metric, "memory")
	expect.Equal(t, all[0].selectorOf(series.Labels{"__name__": "other"}) == nil, true)
}
