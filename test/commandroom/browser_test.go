package commandroom_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/extensions"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"

	"rea/internal/capture/browser/devtools"
	"rea/internal/testenv"
	"rea/test/workbench/rig"
)

// browser is Chromium with the extension loaded. Its page is one of two tabs: the web's or the options'.
type browser struct {
	*rig.Page
	*user
	id           string
	web, options target.SessionID
}

func newSite(t *testing.T) string {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, "testdata/site/index.html") }))
	t.Cleanup(site.Close)
	return site.URL
}

func newBrowser(t *testing.T) *browser {
	b := newUser(t).browse(t)
	b.See("#link", "Not paired")
	return b
}

// browse starts a browser, which ends with t, and turns to its options.
func (u *user) browse(t *testing.T) *browser {
	b := &browser{Page: rig.Browse(t), user: u}
	b.web = b.Session.ID
	b.id = call(b, "", extensions.LoadUnpacked, extensions.LoadUnpackedParams{Path: b.Folder}).ID
	b.options = b.open(target.CreateTargetParams{URL: "chrome-extension://" + b.id + "/popup.html", NewWindow: new(true)})
	b.toOptions().See("#state", "Off")
	return b
}

// withFlags puts a Chromium that has further flags first on the test's PATH.
func withFlags(t *testing.T, flags ...string) {
	dir, chromium := t.TempDir(), testenv.Program(t, "chromium", "chromium-browser", "google-chrome")
	script := fmt.Sprintf("#!/bin/sh\nexec '%s' \"$@\" '%s'\n", chromium, strings.Join(flags, "' '"))
	if err := os.WriteFile(filepath.Join(dir, "chromium"), []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+string(filepath.ListSeparator)+os.Getenv("PATH"))
}

// call runs a command in a session, or in the browser itself.
func call[P, R any](b *browser, id target.SessionID, command cdp.Command[P, R], params P) R {
	b.t.Helper()
	session := b.Session
	session.ID = id
	result, err := devtools.Call(b.t.Context(), session, command, params)
	if err != nil {
		b.t.Fatal(command.Method, err)
	}
	return result
}

func (b *browser) open(tab target.CreateTargetParams) target.SessionID {
	return b.attach(call(b, "", target.CreateTarget, tab).TargetID)
}

func (b *browser) attach(id target.ID) target.SessionID {
	session := call(b, "", target.AttachToTarget, target.AttachToTargetParams{TargetID: id, Flatten: new(true)}).SessionID
	call(b, session, runtime.Enable, cdp.Empty{})
	return session
}

func (b *browser) to(tab target.SessionID) *browser {
	b.Session.ID = tab
	return b
}

func (b *browser) toOptions() *browser { return b.to(b.options) }

// visit goes to a page in the web's tab, and waits for its heading.
func (b *browser) visit(url, heading string) {
	b.t.Helper()
	b.to(b.web).Visit(url)
	b.See("h1", heading)
}

func (b *browser) enterCode(code string) {
	b.t.Helper()
	b.toOptions().Fill("#code", code)
	b.Click("#pair", "")
}

func (b *browser) allow(site string) {
	b.t.Helper()
	b.toOptions().Fill("#address", site)
	b.Click("#add", "")
	b.See("#sites li", site)
	b.Wait(`() => address.value === ""`)
}

// shows waits for the toolbar's badge on the web's tab, and the sign in its page.
func (b *browser) shows(badge string) {
	b.t.Helper()
	url := rig.Eval[string](b.to(b.web).Page, `() => location.href`)
	b.Wait(`(on) => on === (document.querySelector("rea-command-room") !== null)`, badge == "ON")
	b.toOptions().Wait(`async (url, badge) => {
		const tab = (await chrome.tabs.query({})).find((tab) => tab.url?.replace(/[^/]*@/, "") === url);
		return await chrome.action.getBadgeText({tabId: tab.id}) === badge;
	}`, url, badge)
	b.to(b.web)
}

// lines returns the stored records, without their sites.
func (u *user) lines() (lines []string) {
	for _, a := range u.records() {
		_, path, _ := strings.Cut(a.URL, a.App)
		lines = append(lines, fmt.Sprintf("%s|%s|%s|%s", a.Action, a.Label, a.Title, path))
	}
	return lines
}

// recorded waits for a record. Those before it have then come too, since they are sent in order.
func (b *browser) recorded(line string) []string {
	b.t.Helper()
	var lines []string
	defer func() {
		if b.t.Failed() {
			b.t.Logf("the records:\n%s", strings.Join(lines, "\n"))
		}
	}()
	b.Until("the record "+line, func() bool {
		lines = b.lines()
		return slices.Contains(lines, line)
	})
	return lines
}
