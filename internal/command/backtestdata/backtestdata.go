// Package backtestdata chooses the series that `snug backtest` replays, and saves its decisions.
package backtestdata

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"path"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/config"
	"github.com/snug-k8s/snug/internal/scope"
	"github.com/snug-k8s/snug/internal/wholefile"
	"github.com/snug-k8s/snug/recommend/backtest"
	"github.com/snug-k8s/snug/size"
)

// FromPlan returns the usage and the policy that a plan decides from, once for each container that runs.
func FromPlan(plan *gitops.Plan) []backtest.Series {
	var series []backtest.Series
	seen := map[string]bool{}
	for _, c := range plan.Containers {
		name := path.Join(c.Cluster, c.ID().String(), c.Container)
		usage := c.ReadHistory()
		if usage == nil || usage.Containers[c.Container] == nil || c.Container == size.PodLevel || seen[name] {
			continue
		}
		seen[name] = true
		h := usage.Containers[c.Container]
		series = append(series, backtest.Series{Name: name, Step: usage.Step, CPU: h.CPU, Memory: h.Memory, Policy: &c.Policy})
	}
	return series
}

// ApplyRules gives each series of a trace the rules that match a container, workload and app of its name.
func ApplyRules(series []backtest.Series, c *config.Config) error {
	for i, s := range series {
		policy, err := c.Policy(size.WorkloadID{Name: s.Name}, scope.Scope{App: s.Name}.Annotate(nil), s.Name)
		if err != nil {
			return err
		}
		series[i].Policy = &policy
	}
	return nil
}

// SaveDecisions replaces a file whole or not at all. A device or a link is written through.
func SaveDecisions(file string, decisions []backtest.Decision) error {
	var data bytes.Buffer
	if err := backtest.WriteDecisions(&data, decisions); err != nil {
		return err
	}
	if info, err := os.Lstat(file); err == nil && !info.Mode().IsRegular() {
		return errors.Unwrap(os.WriteFile(file, data.Bytes(), 0o644))
	}
	err := wholefile.Write(file, func(w io.Writer) error {
		_, err := data.WriteTo(w)
		return err
	})
	return cmp.Or(errors.Unwrap(err), err) // without the name of the new file
}
