package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/words"
	"github.com/snug-k8s/snug/size"
)

const (
	potentialsTitle = "What a setting would save"
	potentialsHint  = "Each is on top of this plan, and an estimate: no edit is proved for it. They overlap, so they do not add up."
)

// potentials has a sentence for each thing that other settings would do to a container. Of settings that do the same, it names the first.
func potentials(c gitops.Container, prices gitops.Prices) (sentences []string) {
	for i, p := range c.WouldSave {
		if slices.ContainsFunc(c.WouldSave[:i], func(earlier gitops.Potential) bool { return earlier.Proposed == p.Proposed }) {
			continue
		}
		var values []string
		for _, res := range []size.Resource{size.CPU, size.Memory} {
			if f := res.Request(); p.Proposed.Get(f) != c.Proposed.Get(f) {
				values = append(values, words.Value(p.Proposed, f)+" of "+map[size.Resource]string{size.CPU: "CPU", size.Memory: "memory"}[res])
			}
		}
		outcome := fmt.Sprintf("%s about %.2f %s more a month", savesOrCosts(p.Saving), math.Abs(p.Saving.PerMonth), prices.Currency)
		if values != nil {
			outcome = "would request " + strings.Join(values, " and ") + ", which " + outcome
		}
		sentences = append(sentences, fmt.Sprintf("With %s, it %s.", settingsOf(p), outcome))
	}
	return sentences
}

func settingsOf(p gitops.Potential) string { return strings.Join(p.Settings, " and ") }

func savesOrCosts(s gitops.Saving) string {
	if s.PerMonth < 0 {
		return "costs"
	}
	return "saves"
}

// potentialRows returns a header and the totals by setting, or nothing.
func potentialRows(plan *gitops.Plan) [][]string {
	if len(plan.WouldSave) == 0 {
		return nil
	}
	rows := [][]string{{"Setting", "Containers", "Cores", "GiB", "Saves " + plan.Prices.Currency}}
	for _, p := range plan.WouldSave {
		rows = append(rows, []string{
			settingsOf(p), strconv.Itoa(p.Containers), words.Signed(-p.Saving.Cores), words.Signed(-p.Saving.GiB),
			strconv.FormatFloat(p.Saving.PerMonth, 'f', 2, 64),
		})
	}
	return rows
}
