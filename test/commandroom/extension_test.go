package commandroom_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/extensions"
	"github.com/chromedp/cdproto/serviceworker"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp/kb"
	"github.com/google/go-cmp/cmp"

	"rea/internal/testenv"
	"rea/test/workbench/rig"
)

// popup clicks the extension's icon in the toolbar, above the tab that shows url.
func (b *browser) popup(url string) {
	b.t.Helper()
	find := func(kind string, match func(*target.Info) bool) (id target.ID) {
		b.Until("a "+kind, func() bool {
			all := call(b, "", target.GetTargets, target.GetTargetsParams{Filter: target.Filter{{Type: kind}}}).TargetInfos
			if i := slices.IndexFunc(all, match); i >= 0 {
				id = all[i].TargetID
			}
			return id != ""
		})
		return id
	}
	tab := find("tab", func(tab *target.Info) bool { return tab.URL == url })
	call(b, "", extensions.TriggerAction, extensions.TriggerActionParams{ID: b.id, TargetID: string(tab)})
	b.to(b.attach(find("page", func(page *target.Info) bool { return strings.HasSuffix(page.URL, "/popup.html") && !page.Attached })))
}

func TestOnlyAnAllowedSiteIsRecorded(t *testing.T) {
	b, site, other := newBrowser(t), newSite(t), newSite(t)
	b.serve(testenv.Caps{})
	b.visit(site+"/early", "early")
	b.Click("#approve", "")
	b.shows("")

	b.visit(site+"/ledger?token=qzquery#qzfragment", "ledger")
	b.popup(site + "/ledger?token=qzquery#qzfragment")
	b.See("#state", "Off")
	b.Shot("popup-new")
	b.Fill("#code", "AAAA-AAAA")
	b.Click("#pair", "")
	b.See("#error", "not the pairing code")
	b.Fill("#code", strings.ToLower(b.Code))
	b.Click("#pair", "")
	b.See("#link", "Paired and connected")
	b.Click("#toggle", "Allow this site")
	b.See("#state", "Recording")
	b.Shot("popup-recording")
	b.shows("ON")
	b.Shot("page")
	b.Click("#approve", "")

	b.visit(other+"/elsewhere", "elsewhere")
	b.Click("#approve", "")
	b.shows("")

	b.visit(strings.Replace(site, "//", "//qzname:qzpassword@", 1)+"/reset/k3J9x0Qm2Zt7Lw5Rb8Ny/now;jsessionid=qz1", "reset")
	b.shows("ON")
	b.visit(site, "Home")
	b.Click("#route", "")
	b.recorded("visit||Quarterly reports|/reports")

	b.toOptions().Click("#pause", "Pause")
	b.shows("II")
	b.Click("#approve", "")
	b.visit(site+"/paused", "paused")
	b.Click("#approve", "")
	b.shows("II")
	b.toOptions().Click("#pause", "Resume")
	b.shows("ON")
	b.Click("#echo", "")
	b.recorded("visit||The paused page|/items/")

	b.toOptions().Click("#sites button", "Remove")
	b.shows("")
	b.Click("#approve", "")
	b.allow(other)
	b.visit(other+"/last", "last")
	want := []string{
		"visit||The ledger page|/ledger", "click|Approve|The ledger page|/ledger", "visit||The reset page|/reset/*/now",
		"visit||The Home page|/", "click|Reports|The Home page|/", "visit||Quarterly reports|/reports",
		"click|Create|The paused page|/paused", "visit||The paused page|/items/", "visit||The last page|/last",
	}
	if diff := cmp.Diff(want, b.recorded(want[len(want)-1])); diff != "" {
		t.Error(diff)
	}
	contains(t, b.run(0, "search", "quarterly"), site+"/reports")
}

func TestTypedTextIsNeverRecorded(t *testing.T) {
	b, site := newBrowser(t), newSite(t)
	b.allow(site) // it is not paired yet, so that the queue can be looked at too
	b.visit(site, "Home")
	typed := []string{"qzhunter2", "4111222233334444", "qzdear diary", "東京秘密", "qzsearch"}
	for i, field := range []string{"#password", "#card", "#notes", "#editor"} {
		b.Click(field, "")
		if field == "#editor" {
			b.Type(typed[i])
		} else {
			b.Press(typed[i])
		}
		b.Click("#echo", "")
		b.Click("#approve", "")
	}
	b.Click("#find", "")
	b.Press(typed[4] + kb.Enter)
	b.See("h1", "Results")
	b.Click("#approve", "")
	b.visit(site+"/search?q=qzaddress+bar", "qzaddress")
	b.Click("#approve", "")

	// What was typed is remembered when the browser stops the idle worker.
	b.toOptions().Wait(`async () => JSON.stringify(await chrome.storage.local.get()).split("Results").length === 5`)
	call(b, b.options, serviceworker.Enable, cdp.Empty{})
	call(b, b.options, serviceworker.StopAllWorkers, cdp.Empty{})
	b.visit(site+"/qzdear/archive", "qzdear")
	b.toOptions().Wait(`async () => JSON.stringify(await chrome.storage.local.get()).includes("archive")`)
	kept := rig.Eval[string](b.Page, `async () => JSON.stringify([await chrome.storage.local.get(), await chrome.storage.session.get()])`)

	b.serve(testenv.Caps{})
	b.enterCode(b.Code)
	lines := strings.Join(b.recorded("visit||The … page|/*/archive"), "\n")
	contains(t, lines, "edit|Password|Draft: …|/\n", "click|Create “…”|Draft: …|/\n", "visit||Draft: …|/items/*", "edit|Notes|", "submit|", "visit||… - Results|/search")
	database := bytes.ToLower(must(os.ReadFile(filepath.Join(b.home, "rea.db"))))
	for _, word := range []string{"qzh", "qzd", "qzs", "qza", "4111 2222", "41112222", "diary", "東京", "%e6%9d%b1"} {
		if strings.Contains(strings.ToLower(kept), word) || bytes.Contains(database, []byte(word)) {
			t.Errorf("%q was kept; the records:\n%s", word, lines)
		}
	}
}

func TestTheQueueOutlastsRea(t *testing.T) {
	b, site := newBrowser(t), newSite(t)
	kill := b.serve(testenv.Caps{})
	b.enterCode(b.Code)
	b.See("#link", "Paired and connected")
	b.allow(site)
	kill()
	b.visit(site+"/offline", "offline")
	b.Click("#approve", "")
	b.toOptions().See("#queued", "2 records waiting")
	b.See("#link", "rea does not answer")
	b.Shot("options-down")
	call(b, b.options, serviceworker.Enable, cdp.Empty{})
	call(b, b.options, serviceworker.StopAllWorkers, cdp.Empty{})

	// Nothing is done in the browser: the alarm sends the queue. It is only brought forward.
	b.serve(testenv.Caps{})
	rig.Eval[any](b.Page, `async () => chrome.alarms.create((await chrome.alarms.getAll())[0].name, {when: Date.now()})`)
	b.recorded("click|Approve|The offline page|/offline")
	b.Gone("#queued", "")

	b.run(0, "unpair", "--all")
	b.visit(site+"/unpaired", "unpaired")
	b.toOptions().See("#link", "Not paired")
	b.See("#queued", "1 record waiting")
	b.read(b.user, "pair")
	b.enterCode(b.Code)
	if lines := b.recorded("visit||The unpaired page|/unpaired"); len(lines) != 3 {
		t.Errorf("the records: %q", lines)
	}
}

func TestAFullQueueCountsWhatItDrops(t *testing.T) {
	b := newBrowser(t)
	kept := rig.Eval[[]string](b.Page, `async () => {
		const queue = await import("./queue.js"), time = new Date().toISOString();
		await chrome.storage.local.set(Object.fromEntries(Array.from({length: 19999}, (_, i) => ["queue1 " + time + " - " + i, 0])));
		for (const label of ["last", "past"]) await queue.add({time, action: "click", label, title: "", url: "https://app.example/"});
		return Object.values(await chrome.storage.local.get((await queue.keys()).slice(19999))).map((record) => record.label);
	}`)
	if len(kept) != 1 || kept[0] != "last" {
		t.Errorf("it kept %q", kept)
	}
	b.See("#queued", "20000 records waiting; 1 record could not be kept")
}

// A headless browser cannot show its question about a site, so access is given and taken on its page of extensions.
func TestASiteOnTheWebNeedsTheBrowsersLeaveToo(t *testing.T) {
	const site = "http://shop.test"
	withFlags(t, "--host-resolver-rules=MAP shop.test "+strings.TrimPrefix(newSite(t), "http://")+", MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-features=HttpsUpgrades")
	b := newBrowser(t)
	b.serve(testenv.Caps{})
	b.enterCode(b.Code)
	b.See("#link", "Paired and connected")
	contains(t, rig.Eval[string](b.Page, `async (origin) => (await chrome.runtime.sendMessage({type: "allow", origin})).error`, site), "did not grant")

	manager := b.open(target.CreateTargetParams{URL: "chrome://extensions", NewWindow: new(true)})
	access := func(change string) {
		b.to(manager).Wait(`() => Boolean(chrome.developerPrivate)`)
		rig.Eval[any](b.Page, `(change, id) => chrome.developerPrivate[change](id, "http://shop.test:80/*")`, change, b.id)
	}
	access("addHostPermission")
	b.visit(site+"/granted", "granted")
	b.Click("#approve", "")
	b.visit(site+"/cart", "cart")
	b.allow(site)
	b.shows("ON")
	b.recorded("visit||The cart page|/cart")

	private := call(b, "", target.CreateBrowserContext, target.CreateBrowserContextParams{}).BrowserContextID
	b.to(b.open(target.CreateTargetParams{URL: site + "/private", BrowserContextID: private})).Click("#approve", "")
	b.to(b.web).Click("#approve", "")
	if lines := b.recorded("click|Approve|The cart page|/cart"); len(lines) != 2 {
		t.Errorf("the records: %q", lines)
	}

	b.toOptions().Click("#sites button", "Remove")
	b.Wait(`async () => !(await chrome.permissions.contains({origins: ["http://shop.test:80/*"]}))`)
	b.to(b.web).Gone("rea-command-room", "")
}

func TestTheQueueAndTheSettingsOutlastTheBrowser(t *testing.T) {
	withFlags(t, "--user-data-dir="+t.TempDir())
	u, site := newUser(t), newSite(t)
	kill := u.serve(testenv.Caps{})
	t.Run("before", func(t *testing.T) {
		b := u.browse(t)
		b.enterCode(b.Code)
		b.See("#link", "Paired and connected")
		b.allow(site)
		kill()
		b.visit(site+"/before", "before")
		b.toOptions().See("#queued", "1 record waiting")
	})
	u.serve(testenv.Caps{})
	b := u.browse(t)
	b.recorded("visit||The before page|/before")
	b.visit(site+"/after", "after")
	b.recorded("visit||The after page|/after")
}
