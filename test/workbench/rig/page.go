package rig

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"
	"github.com/go-json-experiment/json"

	"rea/internal/capture/browser/devtools"
	"rea/internal/testenv"
)

// Page is the workbench in a browser of its own. The test fails if the page
// throws, breaks its content security policy, or raises an alert.
type Page struct {
	// Session is for what the methods do not cover.
	Session devtools.Session
	t       testing.TB

	mu     sync.Mutex
	faults []string
}

// Open shows the server's page.
func (s *Server) Open() *Page {
	s.t.Helper()
	p := Browse(s.t)
	p.Visit(s.URL)
	p.See("nav", "")
	return p
}

// Browse starts Chromium on an empty page.
func Browse(t testing.TB) *Page {
	t.Helper()
	browser, err := devtools.Launch(t.Context(), devtools.Program{
		Path: testenv.Program(t, "chromium", "chromium-browser", "google-chrome"), Pipe: true,
		Args: []string{
			"--headless", "--no-first-run", "--disable-gpu", "--disable-smooth-scrolling", "--disable-background-networking", "--disable-component-update",
			"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-startup-window",
		},
	})
	if browser != nil {
		t.Cleanup(func() { must(t, browser.Close()) })
	}
	must(t, err)
	p := &Page{t: t, Session: browser.Browser()}
	browser.Handle(p.watch)
	tab := send(p, target.CreateTarget, target.CreateTargetParams{URL: "about:blank"})
	p.Session = browser.Session(send(p, target.AttachToTarget, target.AttachToTargetParams{TargetID: tab.TargetID, Flatten: new(true)}).SessionID)
	send(p, runtime.Enable, cdp.Empty{})
	send(p, log.Enable, cdp.Empty{})
	send(p, page.Enable, page.EnableParams{})
	send(p, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	p.Resize(1440, 860)
	t.Cleanup(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		for _, fault := range p.faults {
			t.Errorf("in the page: %s", fault)
		}
	})
	return p
}

func (p *Page) watch(event devtools.Event) {
	var entry log.EventEntryAdded
	switch event.Method {
	case "Runtime.exceptionThrown", "Page.javascriptDialogOpening":
	case "Log.entryAdded": // a refused call is logged too, and is no fault
		if devtools.Decode(event.Params, &entry) != nil || entry.Entry.Level != "error" || entry.Entry.Source == "network" && strings.Contains(entry.Entry.URL, "/api/") {
			return
		}
	default:
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faults = append(p.faults, fmt.Sprintf("%s %.1200s", event.Method, event.Params))
}

func try[P, R any](p *Page, command cdp.Command[P, R], params P) (R, error) {
	ctx, cancel := context.WithTimeout(p.t.Context(), patience)
	defer cancel()
	return devtools.Call(ctx, p.Session, command, params)
}

func send[P, R any](p *Page, command cdp.Command[P, R], params P) R {
	p.t.Helper()
	result, err := try(p, command, params)
	must(p.t, err)
	return result
}

// Visit goes to an address.
func (p *Page) Visit(url string) {
	p.t.Helper()
	send(p, page.Navigate, page.NavigateParams{URL: url})
}

// OnLoad calls a JavaScript function at the start of every later document.
func (p *Page) OnLoad(function string, args ...any) {
	p.t.Helper()
	encoded, err := json.Marshal(args)
	must(p.t, err)
	send(p, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: fmt.Sprintf("(%s)(...%s)", function, encoded)})
}

// Back presses the browser's Back button.
func (p *Page) Back() {
	p.t.Helper()
	history := send(p, page.GetNavigationHistory, cdp.Empty{})
	send(p, page.NavigateToHistoryEntry, page.NavigateToHistoryEntryParams{EntryID: history.Entries[history.CurrentIndex-1].ID})
}

// Resize sets the size of the window.
func (p *Page) Resize(width, height int64) {
	p.t.Helper()
	send(p, emulation.SetDeviceMetricsOverride, emulation.SetDeviceMetricsOverrideParams{Width: width, Height: height, DeviceScaleFactor: 1})
}

// evaluate calls a JavaScript function with arguments, awaits it, and decodes its result.
func (p *Page) evaluate(into any, function string, args ...any) error {
	encoded, err := json.Marshal(args)
	if err != nil {
		return err
	}
	reply, err := try(p, runtime.Evaluate, runtime.EvaluateParams{Expression: fmt.Sprintf("(%s)(...%s)", function, encoded), ReturnByValue: new(true), AwaitPromise: new(true)})
	switch {
	case err != nil:
		return err
	case reply.ExceptionDetails != nil:
		return fmt.Errorf("%s threw %s", function, reply.ExceptionDetails.Exception.Description)
	case len(reply.Result.Value) == 0:
		return nil
	}
	return devtools.Decode(reply.Result.Value, into)
}

// Eval calls a JavaScript function in the page, and returns its result.
func Eval[T any](p *Page, function string, args ...any) (result T) {
	p.t.Helper()
	must(p.t, p.evaluate(&result, function, args...))
	return result
}

// Until waits for done to hold. If it never does, the test fails with what the page says.
func (p *Page) Until(what string, done func() bool) {
	p.t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(25 * time.Millisecond) {
		p.mu.Lock()
		broken := len(p.faults) > 0
		p.mu.Unlock()
		if broken || time.Now().After(deadline) {
			p.Shot("failure")
			p.t.Fatalf("waited in vain for %s; the page says:\n%.3000s", what, Eval[string](p, `() => document.body.innerText.replace(/\s+/g, " ")`))
		}
	}
}

// Wait waits for a JavaScript function to return true.
func (p *Page) Wait(function string, args ...any) {
	p.t.Helper()
	p.Until(fmt.Sprint(function, args), func() (holds bool) { return p.evaluate(&holds, function, args...) == nil && holds })
}

// matching lists the visible elements that match a selector and hold a text.
const matching = `[...document.querySelectorAll(selector)].filter((e) => e.textContent.includes(text) && e.checkVisibility())`

// See waits for a visible element that matches a CSS selector and whose text includes text.
func (p *Page) See(selector, text string) {
	p.t.Helper()
	p.Until(fmt.Sprintf("%s with %q", selector, text), func() bool { return p.count(selector, text) > 0 })
}

// Gone waits until there is no such element.
func (p *Page) Gone(selector, text string) {
	p.t.Helper()
	p.Until(fmt.Sprintf("the end of %s with %q", selector, text), func() bool { return p.count(selector, text) == 0 })
}

// count is -1 between two documents.
func (p *Page) count(selector, text string) (n int) {
	if p.evaluate(&n, `(selector, text) => `+matching+`.length`, selector, text) != nil {
		return -1
	}
	return n
}

// Texts returns the text of each visible element that matches a selector now.
func (p *Page) Texts(selector string) []string {
	p.t.Helper()
	return Eval[[]string](p, `(selector, text) => `+matching+`.map((e) => e.textContent)`, selector, "")
}

// Shot saves name-light.png and name-dark.png in the folder that REA_TEST_SHOTS names, if it names one.
func (p *Page) Shot(name string) {
	p.t.Helper()
	folder := os.Getenv("REA_TEST_SHOTS")
	if folder == "" {
		return
	}
	must(p.t, os.MkdirAll(folder, 0o755))
	for _, theme := range []string{"dark", "light"} {
		send(p, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}}})
		shot := send(p, page.CaptureScreenshot, page.CaptureScreenshotParams{})
		must(p.t, os.WriteFile(filepath.Join(folder, name+"-"+theme+".png"), shot.Data, 0o644))
	}
}
