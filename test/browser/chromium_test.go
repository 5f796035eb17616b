//go:build browser

package browser

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// patience is far more than any step takes, even on a loaded machine.
const patience = 3 * time.Minute

// A chromium is a headless browser, driven by the DevTools protocol over two pipes.
type chromium struct {
	in, out *os.File
	answers *bufio.Reader
	calls   int
	events  []message
}

type message struct {
	ID     int
	Method string
	Params json.RawMessage
	Result json.RawMessage
	Error  *struct{ Message string }
}

type params = map[string]any

func startChromium(t *testing.T) *chromium {
	binary, err := exec.LookPath(cmp.Or(os.Getenv("SNUG_TEST_CHROMIUM"), "chromium"))
	if err != nil {
		t.Fatalf("%v: install Chromium, or set SNUG_TEST_CHROMIUM to it or to Chrome", err)
	}
	args := []string{
		"--headless", "--remote-debugging-pipe", "--user-data-dir=" + t.TempDir(), "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND",
	}
	if os.Geteuid() == 0 { // It does not start as root otherwise.
		args = append(args, "--no-sandbox")
	}
	commands, in, err := os.Pipe()
	check(t, err)
	out, answers, err := os.Pipe()
	check(t, err)
	cmd := exec.Command(binary, args...)
	cmd.ExtraFiles = []*os.File{commands, answers}
	check(t, cmd.Start())
	check(t, cmp.Or(commands.Close(), answers.Close()))
	t.Cleanup(func() {
		_ = in.Close() // which asks it to exit
		defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
		_, _ = cmd.Wait(), out.Close()
	})
	return &chromium{in: in, out: out, answers: bufio.NewReader(out)}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A tab is one page of a chromium.
type tab struct {
	*chromium
	t       *testing.T
	session string
}

// call returns a method's result, and keeps the events that come before it.
func (b *tab) call(method string, p params) json.RawMessage {
	b.t.Helper()
	b.calls++
	request, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Method  string `json:"method"`
		Params  params `json:"params,omitempty"`
		Session string `json:"sessionId,omitempty"`
	}{b.calls, method, p, b.session})
	check(b.t, err)
	_, err = b.in.Write(append(request, 0))
	check(b.t, cmp.Or(err, b.out.SetReadDeadline(time.Now().Add(patience))))
	for {
		data, err := b.answers.ReadBytes(0)
		check(b.t, err)
		switch m := decode[message](b.t, data[:len(data)-1]); {
		case m.ID != b.calls:
			b.events = append(b.events, m)
		case m.Error != nil:
			b.t.Fatalf("%s: %s", method, m.Error.Message)
		default:
			return m.Result
		}
	}
}

func decode[T any](t *testing.T, data []byte) (value T) {
	t.Helper()
	check(t, json.Unmarshal(data, &value))
	return value
}

// open shows a file in a new tab.
func (c *chromium) open(t *testing.T, file string) *tab {
	b := &tab{chromium: c, t: t}
	target := decode[struct{ TargetID string }](t, b.call("Target.createTarget", params{"url": "about:blank"})).TargetID
	b.session = decode[struct{ SessionID string }](t, b.call("Target.attachToTarget", params{"targetId": target, "flatten": true})).SessionID
	t.Cleanup(func() { (&tab{chromium: c, t: t}).call("Target.closeTarget", params{"targetId": target}) })
	for _, domain := range []string{"Network", "Log", "Runtime"} {
		b.call(domain+".enable", nil)
	}
	b.resize(1280, 900)
	c.events = nil
	b.call("Page.navigate", params{"url": "file://" + file})
	b.want(`location.protocol + document.readyState`, "file:complete")
	return b
}

// trouble lists the requests after the page's own, the script errors, and what the policy refused.
func (b *tab) trouble() []string {
	b.eval(`new Promise(requestAnimationFrame)`)
	var found []string
	requests := 0
	for _, e := range b.events {
		if e.Method == "Network.requestWillBeSent" && !strings.Contains(string(e.Params), `"url":"data:,"`) {
			if requests++; requests == 1 {
				continue
			}
		} else if e.Method != "Log.entryAdded" && e.Method != "Runtime.exceptionThrown" {
			continue
		}
		found = append(found, e.Method+" "+string(e.Params))
	}
	if requests == 0 {
		b.t.Error("the page's own request was not seen, so others would not be")
	}
	return found
}

func (b *tab) wantNoTrouble() {
	b.t.Helper()
	for _, trouble := range b.trouble() {
		b.t.Error(trouble)
	}
}

// eval returns an expression's value as text. all(selector) is an array of elements, and texts(selector) their texts.
func (b *tab) eval(expression string) string {
	b.t.Helper()
	const prelude = `const all = s => [...document.querySelectorAll(s)], texts = s => all(s).map(e => e.textContent).join("|");`
	answer := decode[struct {
		Result struct{ Value, Description string }
	}](b.t, b.call("Runtime.evaluate", params{"awaitPromise": true, "expression": fmt.Sprintf(`(async () => {%s return String(await (%s))})()`, prelude, expression)}))
	return cmp.Or(answer.Result.Value, answer.Result.Description)
}

// want waits until an expression has a value.
func (b *tab) want(expression, want string) {
	b.t.Helper()
	for deadline := time.Now().Add(patience / 6); ; time.Sleep(50 * time.Millisecond) {
		if got := b.eval(expression); got == want {
			return
		} else if time.Now().After(deadline) {
			b.t.Fatalf("%s is\n%q, want\n%q", expression, got, want)
		}
	}
}

// click presses the mouse on an element, so it misses one that is hidden or covered.
func (b *tab) click(selector string) {
	b.t.Helper()
	at := decode[struct{ X, Y, Width, Height float64 }](b.t, []byte(b.eval(fmt.Sprintf(
		`(all(%q)[0].scrollIntoView({block: "center"}), JSON.stringify(all(%[1]q)[0].getBoundingClientRect()))`, selector))))
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		b.call("Input.dispatchMouseEvent", params{"type": kind, "x": at.X + at.Width/2, "y": at.Y + at.Height/2, "button": "left", "clickCount": 1})
	}
}

func (b *tab) press(keys ...string) {
	codes := map[string]int{"Tab": 9, "Enter": 13, "End": 35, "ArrowDown": 40}
	for _, key := range keys {
		b.call("Input.dispatchKeyEvent", params{"type": "keyDown", "key": key, "windowsVirtualKeyCode": codes[key], "text": map[string]string{"Enter": "\r"}[key]})
		b.call("Input.dispatchKeyEvent", params{"type": "keyUp", "key": key, "windowsVirtualKeyCode": codes[key]})
	}
}

func (b *tab) search(text string) {
	b.eval(`(all("#search")[0].focus(), all("#search")[0].select())`)
	b.call("Input.insertText", params{"text": text})
}

func (b *tab) resize(width, height int) {
	b.call("Emulation.setDeviceMetricsOverride", params{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false})
}

func (b *tab) prefer(scheme string) {
	b.call("Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": scheme}}})
}
