//go:build corpus

package corpus

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// growth is how many times the apps the larger repository has.
const growth = 10

// generate returns a repository whose parent chart declares n apps in each of two environments.
func generate(tb testing.TB, n int) string {
	tb.Helper()
	dir := workingCopy(tb, "testdata/fleet")
	values := []byte("apps:\n")
	for i := range n {
		values = fmt.Appendf(values, `  - name: app-%d
    values:
      replicas: 2
      resources:
        requests:
          cpu: "2"
          memory: 4Gi
`, i)
	}
	writeFile(tb, dir, "charts/fleet/values-production.yaml", string(values))
	writeFile(tb, dir, "charts/fleet/values-staging.yaml", string(values))
	return dir
}

func BenchmarkGenerated(b *testing.B) {
	const apps = 66 // as many as govuk has
	compare(b, "charts/fleet", generate(b, apps), generate(b, growth*apps))
}

func BenchmarkGovuk(b *testing.B) {
	const file = "charts/app-config/values-production.yaml"
	small := checkout(b, govuk)
	large := workingCopy(b, small)
	writeFile(b, large, file, repeatApplications(b, readFile(b, small, file)))
	compare(b, "charts/app-config", small, large)
}

var applicationList = regexp.MustCompile(`(?m)^govukApplications:\n((?:(?:[ #].*)?\n)+)`)

// repeatApplications makes the one list of Applications longer, with renamed copies of its entries.
func repeatApplications(tb testing.TB, values string) string {
	tb.Helper()
	const start = "\n  - name: "
	at := applicationList.FindStringSubmatchIndex(values)
	if at == nil {
		tb.Fatal("the values have no govukApplications")
	}
	var copies strings.Builder
	for n := 1; n < growth; n++ {
		for _, item := range strings.Split("\n"+values[at[2]:at[3]], start)[1:] {
			name, rest, _ := strings.Cut(item, "\n")
			if !strings.Contains("\n"+rest, "\n    repoName:") {
				rest = "    repoName: " + name + "\n" + rest // it names the file with the image's tag
			}
			fmt.Fprintf(&copies, "%sc%d-%s\n%s", start, n, name, rest)
		}
	}
	return values[:at[3]] + copies.String() + "\n" + values[at[3]:]
}

// compare reports snug's time against helm's, and how it grows from the small repository to the large.
func compare(b *testing.B, parent, small, large string) {
	needTools(b)
	roots, config := environments(parent, "production")
	b.Run("helm", func(b *testing.B) {
		for b.Loop() {
			var helm cost
			apps := renderAll(small, roots, 1)
			for _, r := range apps {
				must(b, r.err)
				helm = helm.plus(r.took)
			}
			b.Logf("helm, %d apps: %s", len(apps), helm)
			scan, write := measure(b, small, config)
			report(b, "scan/helm", scan, helm)
			report(b, "write/helm", write, helm)
		}
	})
	b.Run("growth", func(b *testing.B) {
		for b.Loop() {
			scan, write := measure(b, small, config)
			largeScan, largeWrite := measure(b, large, config)
			report(b, "scan-growth", largeScan, scan)
			report(b, "write-growth", largeWrite, write)
			b.ReportMetric(float64(largeScan.plus(largeWrite).peakBytes>>20), "peak-MiB")
		}
	})
}

func report(b *testing.B, unit string, took, base cost) {
	b.ReportMetric(took.wall.Seconds()/base.wall.Seconds(), unit+"-wall")
	b.ReportMetric(took.cpu.Seconds()/base.cpu.Seconds(), unit+"-cpu")
	b.ReportMetric(0, "ns/op") // leaves it out
}

func measure(b *testing.B, original, config string) (scanning, writing cost) {
	dir := workingCopy(b, original)
	writeFile(b, dir, ".snug.yaml", config)
	scan, scanning := snug(b, dir, "", "scan")
	b.Logf("scan, %d containers: %s", len(scan.Containers), scanning)
	written, writing := write(b, dir, ask(scan, "production"))
	edited := slices.DeleteFunc(written.Containers, func(e entry) bool { return e.Action != "change" })
	if len(edited) == 0 {
		b.Fatal("snug edited nothing, so its time means nothing")
	}
	b.Logf("write, %d edited: %s", len(edited), writing)
	return scanning, writing
}

func (c cost) String() string {
	return fmt.Sprintf("%.1f s, %.1f s of CPU, %d MiB", c.wall.Seconds(), c.cpu.Seconds(), c.peakBytes>>20)
}
