package speed

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
)

// krrQueries are what KRR's default strategy asks about each container: the
// CPU percentile, the memory peak, and the number of points of each.
var krrQueries = []string{
	`quantile_over_time(0.95, max(rate(container_cpu_usage_seconds_total{%s}[75s])) by (container, pod, job)[14d:75s])`,
	`max_over_time(max(container_memory_working_set_bytes{%s}) by (container, pod, job)[14d:75s])`,
	`count_over_time(max(container_cpu_usage_seconds_total{%s}) by (container, pod, job)[14d:75s])`,
	`count_over_time(max(container_memory_working_set_bytes{%s}) by (container, pod, job)[14d:75s])`,
}

// krr returns a function that sends them ten at a time. It leaves out KRR's
// search for each workload's pods.
func (f fleet) krr(server string) func() error {
	pods := map[[2]string][]string{}
	for _, c := range f.series() {
		for _, l := range c.Labels {
			if owner := [2]string{l["namespace"], l["owner_name"]}; c.Of.Name() == "kube_pod_owner" {
				pods[owner] = append(pods[owner], l["pod"])
			}
		}
	}
	return func() error {
		var g errgroup.Group
		g.SetLimit(10)
		for owner, names := range pods {
			matchers := fmt.Sprintf(`namespace=%q, pod=~%q, container="app"`, owner[0], strings.Join(names, "|"))
			for _, query := range krrQueries {
				g.Go(func() error { return ask(server, fmt.Sprintf(query, matchers)) })
			}
		}
		return g.Wait()
	}
}

func ask(server, query string) error {
	// Without nocache, VictoriaMetrics would answer later rounds from the first one's results.
	form := url.Values{"query": {query}, "time": {strconv.FormatInt(end.Unix(), 10)}, "nocache": {"1"}}
	resp, err := http.PostForm(server+"/api/v1/query", form)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	answer, err := io.ReadAll(resp.Body)
	if err == nil && !bytes.Contains(answer, []byte(`"value"`)) {
		err = fmt.Errorf("%s gave no value: %s", query, answer)
	}
	return err
}
