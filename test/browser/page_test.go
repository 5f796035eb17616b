//go:build browser

package browser

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/recommend"
)

var screenshots = flag.String("screenshots", "", "save screenshots in this `directory`")

const (
	hostile = `</script></template></pre>"'><img src=x onerror="document.title='run'"><script>document.title='run'</script>{{.}}&amp;`
	names   = `texts("tbody th button")`
)

func TestPage(t *testing.T) {
	browser := startChromium(t)
	page := writePage(t, demoPlan(t), "An example.")
	for name, test := range map[string]func(*tab){
		"sorts": sorts, "filters": filters, "charts": charts, "keyboard": keyboard, "themes": themes, "narrow": narrow, "no scripts": noScripts,
	} {
		t.Run(name, func(t *testing.T) {
			b := browser.open(t, page)
			test(b)
			if name != "no scripts" {
				b.wantNoTrouble()
			}
		})
	}
	t.Run("policy", func(t *testing.T) { policy(browser.open(t, page)) })
	t.Run("scan", func(t *testing.T) { scan(t, browser) })
	t.Run("hostile names", func(t *testing.T) { hostileNames(t, browser) })
	t.Run("long names", func(t *testing.T) { longNames(t, browser) })
	t.Run("2000 containers", func(t *testing.T) { manyContainers(t, browser) })
}

// TestPicture draws docs/plan.png.
func TestPicture(t *testing.T) {
	b := startChromium(t).open(t, writePage(t, demoPlan(t), ""))
	b.resize(1200, 926)
	b.prefer("light")
	b.click(`tbody tr`)
	b.want(`all(".plot .peaks").length + " " + (all(".plot")[0].getBoundingClientRect().bottom + scrollY < innerHeight)`, "2 true")
	b.screenshot("plan")
}

func (b *tab) screenshot(name string) {
	if *screenshots != "" {
		b.eval(`(scrollTo(0, 0), new Promise(requestAnimationFrame))`)
		shot := decode[struct{ Data []byte }](b.t, b.call("Page.captureScreenshot", nil))
		check(b.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), shot.Data, 0o644))
	}
}

func sorts(b *tab) {
	b.want(`all("tbody .pill")[0].textContent`, "urgent")
	b.click(`thead [value=saving]`)
	b.want(`all("td.saving")[0].textContent + " " + all("td.saving").at(-1).textContent`, "88.67 −4.85")
	b.click(`thead [value=saving]`)
	b.want(`all("td.saving")[0].textContent + " " + all("[aria-sort]").map(e => e.ariaSort)`, "−4.85 ascending")
	b.click(`thead [value=name]`)
	b.want(names, "api / app|api / app|search-cache / cache|search-index / index|web / app|worker / app|worker / app")
}

func filters(b *tab) {
	b.click(`#actions .hold`)
	b.want(names, "web / app|api / app|worker / app")
	b.click(`#actions .hold`)
	b.search("Worker oom")
	b.want(`texts("tbody .app, #shown")`, "shop-production|Showing 1 of 1 that match, of 7")
	b.search("nothing")
	b.want(`texts("#table tbody tr, #shown")`, "No container matches.")
	b.click(`#holds details + details a`)
	b.want(`texts(".open th button, .detail .reasons code")`, "web / app|hpa")
	b.eval(`(all("#app")[0].value = "search", all("#app")[0].dispatchEvent(new Event("change")))`)
	b.want(names, "search-cache / cache|search-index / index")
}

func charts(b *tab) {
	b.want(`all(".plot").length`, "0")
	b.click(`tbody tr`)
	b.want(`all(".plot").map(p => [...p.querySelectorAll(".level, .kill")].map(e => e.classList[1] ?? e.classList[0]))[1]`, "request,new-request,limit,new-limit,kill")
	b.want(`texts("figure + figure .legend li")`, "peak 505Mi|request 384Mi|proposed 640Mi|limit 512Mi|proposed limit 800Mi|OOM kill (1, last on Jan 15, 07:00)")
	// The peak is drawn at 505/512 of the limit's height.
	b.want(`((use, limit) => Math.round(512 * use.height / (use.y + use.height - limit.y)))(all(".plot .peaks")[1].getBBox(), all(".plot .limit")[0].getBBox())`, "505")
	b.want(`texts("#diff .ins").includes("memory: 640Mi")`, "true")
	b.click(`tbody tr`)
	b.want(`all(".plot").length`, "0")
}

func keyboard(b *tab) {
	b.press("/")
	b.want(`document.activeElement.id`, "search")
	b.press(strings.Fields(strings.Repeat("Tab ", 12))...) // past the app, four actions and six columns
	b.press("ArrowDown", "Enter")
	b.want(`texts(".open th button") + all(".plot .peaks").length`, "api / app2")
	b.press("Tab", "End")
	b.want(`/^Jan 15, 11:00 · peak \d+m · mean \d+m$/.test(all("output")[0].value)`, "true")
}

func themes(b *tab) {
	const background = `getComputedStyle(document.body).backgroundColor`
	b.resize(1280, 2500)
	b.click(`tbody tr`)
	b.prefer("light")
	b.want(background, "rgb(246, 247, 249)")
	b.screenshot("light")
	b.prefer("dark")
	b.want(background, "rgb(14, 17, 22)")
	b.screenshot("dark")
	b.click(`#theme`)
	b.want(background, "rgb(246, 247, 249)")
}

const fits = `document.documentElement.scrollWidth <= innerWidth && all("#table tbody tr, #settings .card, .plot").every(e => e.getBoundingClientRect().right <= innerWidth)`

func narrow(b *tab) {
	b.click(`tbody tr`)
	for _, width := range []int{900, 320, 390} {
		b.resize(width, 2000)
		b.want(fits, "true")
	}
	b.screenshot("narrow")
}

func noScripts(b *tab) {
	b.call("Emulation.setScriptExecutionDisabled", params{"value": true})
	b.call("Page.reload", nil)
	b.want(`document.documentElement.className + all("#table tbody tr, #diff pre, #search").filter(e => e.checkVisibility()).length`, "10") // 7 rows and 3 files
}

// policy also shows that trouble can see a request.
func policy(b *tab) {
	b.want(`new Promise(done => {
		document.addEventListener("securitypolicyviolation", e => done(e.effectiveDirective));
		new Image().src = "file:///no-such-image.png";
	})`, "img-src")
	if len(b.trouble()) == 0 {
		b.t.Error("a refused request went unseen")
	}
}

func scan(t *testing.T, browser *chromium) {
	plan, err := gitops.Scan(t.Context(), fstest.MapFS{"shop/all.yaml": {Data: append(manifest("shop", "api", "app", 900), manifest("shop", "web", "app", 80)...)}}, gitops.Options{})
	check(t, err)
	b := browser.open(t, writePage(t, plan, ""))
	b.click(`thead [value=cpu]`)
	b.want(names, "web / app|api / app")
	b.click(`tbody tr`)
	b.want(`texts(".detail .values > :nth-child(-n+3)")`, "requests.cpu|80m|shop/all.yaml:27")
	b.screenshot("scan")
	b.wantNoTrouble()
}

func hostileNames(t *testing.T, browser *chromium) {
	dir := strings.ReplaceAll(hostile, "/", "")
	plan := build(t, fstest.MapFS{dir + "/all.yaml": {Data: append(manifest(hostile, hostile, hostile, 900), manifest(hostile, hostile+"\u202e"+strings.Repeat("x", 300), hostile, 900)...)}})
	plan.Apps = append(plan.Apps, gitops.App{Name: hostile, Error: hostile}, gitops.App{Name: hostile, Hold: &recommend.Reason{Code: hostile, Text: hostile}})
	plan.Prices.Currency = hostile
	b := browser.open(t, writePage(t, plan, hostile))
	b.click(`tbody th button`)
	b.want(`texts(".open th button")`, hostile+" / "+hostile)
	b.want(`texts(".failure pre")`, hostile)
	b.want(`all(".plot .peaks").length + texts("#diff summary code")`, "2"+dir+"/all.yaml")
	b.search("onerror=")
	b.want(`all("tbody tr[id]").length`, "2")
	b.want(`[all("img").length, all("script").length, document.title === "run", document.body.textContent.includes("\u202e")]`, "0,1,false,false")
	b.want(`document.documentElement.scrollWidth <= innerWidth`, "true")
	b.wantNoTrouble()
}

// brokenWords lists the words of names that stand on two lines.
const brokenWords = `all("#table tr[id] > :is(th, .app), .totals li").flatMap(cell => {
	const found = [], walker = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT), range = new Range();
	while (walker.nextNode()) for (const word of walker.currentNode.data.matchAll(/[a-z]+/gi)) {
		range.setStart(walker.currentNode, word.index);
		range.setEnd(walker.currentNode, word.index + word[0].length);
		if (range.getClientRects().length > 1) found.push(word[0]);
	}
	return found;
}).length`

func longNames(t *testing.T, browser *chromium) {
	const name = "internationalisation-authenticating-proxy"
	b := browser.open(t, writePage(t, build(t, fstest.MapFS{
		"preproduction/" + name + "/all.yaml": {Data: append(manifest(name, name, "app", 900), manifest(name, "web", "app", 900)...)},
	}), ""))
	for _, width := range []int{1280, 890, 770, 390, 320} {
		b.resize(width, 900)
		b.want(brokenWords+" + ' ' + ("+fits+")", "0 true")
	}
}

func manyContainers(t *testing.T, browser *chromium) {
	plan := build(t, fleet())
	page := writePage(t, plan, "")
	info, err := os.Stat(page)
	check(t, err)
	if info.Size() > 6<<20 {
		t.Errorf("the page has %d bytes, want at most 6 MiB", info.Size())
	}
	b := browser.open(t, page)
	b.want(`texts("#shown")`, "Showing 100 of 2000")
	b.want(`texts(".tiles b")`, "148,602.00|−6,299.60|−1,238.40|1800")
	b.want(`all(".spark").length > 0 && all(".spark").length < 100`, "true")
	b.screenshot("large")
	t.Logf("%d bytes; usable after %s ms", info.Size(), b.eval(`Math.round(performance.getEntriesByType("navigation")[0].domContentLoadedEventEnd)`))
	b.wantNoTrouble()
	b.events = nil
	b.call("Performance.enable", params{"timeDomain": "threadTicks"})
	b.call("Page.reload", nil)
	b.want(`performance.getEntriesByType("navigation")[0].type + all(".spark")[0].nodeName`, "reloadsvg")
	t.Logf("a load takes %.2f s of the main thread's CPU time", b.cpuTime())

	before := b.cpuTime()
	b.click(`thead [value=name]`)
	b.click(`thead [value=name]`)
	b.want(`all("tbody th button")[0].textContent`, "service-1999 / app")
	t.Logf("a sort takes %.2f s of it", (b.cpuTime()-before)/2)
	b.click(`#more`)
	b.want(`texts("#shown") + " " + document.activeElement.textContent`, "Showing 200 of 2000 service-1899 / app")
	b.search("service-1234")
	b.want(names, "service-1234 / app")
	b.click(`tbody tr`)
	// The spike of five minutes is still the top of the drawing.
	b.want(`((use, request) => Math.round(1024 * use.height / (use.y + use.height - request.y)))(all(".plot .peaks")[1].getBBox(), all(".plot .request")[1].getBBox())`, "555")
	b.wantNoTrouble()
}

func (b *tab) cpuTime() float64 {
	type metric struct {
		Name  string
		Value float64
	}
	for _, m := range decode[struct{ Metrics []metric }](b.t, b.call("Performance.getMetrics", nil)).Metrics {
		if m.Name == "TaskDuration" {
			return m.Value
		}
	}
	b.t.Fatal("the browser has no metric TaskDuration")
	return 0
}
