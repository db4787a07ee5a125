package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/target"

	"rea/internal/capture/browser/devtools"
	"rea/internal/capture/browser/redact"
)

// ChromiumFlags start a browser that talks to nobody by itself, and draws the
// same pixels each time. The profile is new, so site isolation has nothing to
// protect, and without it every frame can be seen from its page.
func ChromiumFlags() []string {
	return []string{
		"--no-first-run", "--no-default-browser-check", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--disable-quic", "--disable-extensions", "--disable-default-apps", "--disable-component-extensions-with-background-pages",
		"--disable-domain-reliability", "--disable-client-side-phishing-detection", "--disable-field-trial-config", "--disable-breakpad", "--no-pings",
		"--password-store=basic", "--use-mock-keychain", "--mute-audio", "--disable-hang-monitor", "--disable-back-forward-cache",
		"--disable-background-timer-throttling", "--disable-backgrounding-occluded-windows", "--disable-renderer-backgrounding",
		"--disable-gpu", "--disable-partial-raster", "--disable-smooth-scrolling", "--disable-lcd-text", "--force-color-profile=srgb", "--hide-scrollbars",
		"--disable-site-isolation-trials",
		"--disable-features=Translate,MediaRouter,OptimizationHints,AutofillServerCommunication,NetworkTimeServiceQuerying,IsolateSandboxedIframes," +
			"SpareRendererForSitePerProcess,PreloadTopChromeWebUI,WebUIOmniboxPopup,WebUIOmniboxAimPopup,HttpsUpgrades",
	}
}

// RunWeb runs a scenario in a browser. It fills in the defaults of request and
// takes the credentials out of it, so that it can be recorded. A capture may
// come with an error: what was seen before cancellation, or before cleanup failed.
func RunWeb(ctx context.Context, request *WebRequest, report func(string)) (*Capture, error) {
	s, err := newScenario(&request.Plan, false, report)
	if err != nil {
		return nil, err
	}
	defer func() {
		for i := range request.Storage.Cookies {
			if value := &request.Storage.Cookies[i].Value; value.Value != "" {
				value.Value = redact.CookieLabel
			}
		}
		s.secrets.All(request)
	}()
	if err := s.checkWeb(request); err != nil {
		return nil, s.cleanError(err)
	}
	s.capture.Scenario.Mode = request.Browser.Mode
	s.prepare = request.Environment.apply
	return s.run(ctx, func(ctx context.Context) error { return s.openWeb(ctx, request) }, func(ctx context.Context) error {
		if request.StartURL == nil {
			return nil
		}
		s.capture.Scenario.Origin = request.StartURL.URL
		return s.current.navigate(ctx, s.address(*request.StartURL), "commit")
	})
}

func (s *scenario) openWeb(ctx context.Context, request *WebRequest) (err error) {
	if request.Browser.Mode == "connect" {
		err = s.connect(ctx, request.Browser)
	} else {
		err = s.launchBrowser(ctx, request.Browser)
	}
	if err != nil {
		return err
	}
	if err := s.switchTo(ctx, 0); err != nil {
		return err
	}
	if err := s.seed(ctx, s.current, request.Storage); devtools.Refused(err) {
		return invalid("Correct the storage to start with.", "storage: the browser refuses it: %v", err)
	} else if err != nil {
		return err
	}
	s.locked(func() { s.families = s.Capture.Events })
	return s.guard(ctx)
}

func (s *scenario) connect(ctx context.Context, source Source) error {
	conn, err := devtools.Dial(ctx, string(source.CDPEndpoint))
	if err != nil {
		return err
	}
	s.windows = []target.ID{target.ID(source.TargetID)}
	s.listen(conn)
	found, err := s.describeTarget(ctx, target.ID(source.TargetID))
	if err == nil && found.Type != "page" {
		return invalid("Choose a target whose type is page.", "the target is a %s, not a page", found.Type)
	}
	return err
}

func texts(list []Text) (out []string) {
	for _, text := range list {
		out = append(out, string(text))
	}
	return out
}

func (s *scenario) launchBrowser(ctx context.Context, source Source) error {
	path, err := devtools.Find(string(source.ExecutablePath))
	if err != nil {
		return err
	}
	args := ChromiumFlags()
	if source.Headless {
		args = append(args, "--headless")
	}
	if len(s.filter) > 0 {
		args = append(args, s.filter.resolverRules())
	}
	if err := s.launch(ctx, devtools.Program{Path: path, Args: slices.Concat(args, texts(source.Args), []string{"about:blank"}), Pipe: true}); err != nil {
		return err
	}
	return devtools.Do(ctx, s.conn.Browser(), cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{Behavior: "deny", EventsEnabled: new(true)})
}

func (s *scenario) launch(ctx context.Context, program devtools.Program) (err error) {
	for _, secret := range s.Secrets {
		program.Hide = append(program.Hide, secret.EnvironmentVariable)
	}
	if s.owned, err = devtools.Launch(ctx, program); err != nil {
		return err
	}
	s.listen(s.owned.Conn)
	return devtools.Do(ctx, s.conn.Browser(), target.SetDiscoverTargets, target.SetDiscoverTargetsParams{Discover: true})
}

// guard blocks other origins: in all of a browser that is ours, and only in the page of one that is not.
func (s *scenario) guard(ctx context.Context) error {
	switch {
	case len(s.filter) == 0:
		return nil
	case s.owned != nil:
		return devtools.Do(ctx, s.conn.Browser(), fetch.Enable, fetch.EnableParams{})
	}
	return devtools.Do(ctx, s.current.Session, fetch.Enable, fetch.EnableParams{})
}

// switchTo makes a window the current one, waiting for it to open.
func (s *scenario) switchTo(ctx context.Context, index int) error {
	if s.tabs[index] == nil {
		var id target.ID
		err := until(ctx, func() (obstacle string, _ error) {
			s.locked(func() {
				if obstacle = fmt.Sprintf("there is no window %d: %d have opened", index, len(s.windows)); index < len(s.windows) {
					id, obstacle = s.windows[index], ""
				}
			})
			return obstacle, s.conn.Browser().Err()
		})
		if err != nil {
			return err
		}
		t, err := attach(ctx, s.recorder, id)
		if err != nil {
			return err
		}
		if err := cmp.Or(t.watch(ctx), s.prepare(ctx, t)); err != nil {
			return err
		}
		s.tabs[index] = t
	}
	s.current = s.tabs[index]
	devtools.Post(s.current.Session, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	return devtools.Do(ctx, s.current.Session, page.BringToFront, cdp.Empty{})
}

// apply sets the environment of a page. The browser undoes it when we detach.
func (e Environment) apply(ctx context.Context, t *tab) error {
	version, err := devtools.Call(ctx, t.conn.Browser(), cdpbrowser.GetVersion, cdp.Empty{})
	if err != nil {
		return err
	}
	// A popup shares its opener's process, which has the locale and zone already and refuses them again.
	tolerate := func(err error) error {
		if err != nil && strings.Contains(err.Error(), "already in effect") {
			return nil
		}
		return err
	}
	err = cmp.Or(
		devtools.Do(ctx, t.Session, emulation.SetDeviceMetricsOverride, emulation.SetDeviceMetricsOverrideParams{
			Width: int64(e.Viewport.Width), Height: int64(e.Viewport.Height), DeviceScaleFactor: e.Viewport.Scale,
		}),
		tolerate(devtools.Do(ctx, t.Session, emulation.SetLocaleOverride, emulation.SetLocaleOverrideParams{Locale: e.Locale})),
		tolerate(devtools.Do(ctx, t.Session, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: e.Timezone})),
		devtools.Do(ctx, t.Session, emulation.SetUserAgentOverride, emulation.SetUserAgentOverrideParams{UserAgent: version.UserAgent, AcceptLanguage: e.Locale}),
		devtools.Do(ctx, t.Session, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{
			{Name: "prefers-color-scheme", Value: e.ColorScheme}, {Name: "prefers-reduced-motion", Value: e.ReducedMotion},
		}}),
		devtools.Do(ctx, t.Session, network.SetBypassServiceWorker, network.SetBypassServiceWorkerParams{Bypass: e.ServiceWorkers == "block"}),
	)
	if devtools.Refused(err) {
		return invalid("Give a locale such as en-US, and a timezone such as Europe/Paris.", "environment: the browser refuses it: %v", err)
	}
	return err
}

// explain words a failure to begin. For a program that we started, what it wrote says why.
func (s *scenario) explain(err error) error {
	_, late := errors.AsType[timeoutError](err)
	if s.owned == nil || !late && !isDead(err) {
		return unanswered(err)
	}
	output := strings.TrimSpace(s.secrets.Clean(string(s.output())))
	return devtools.Failf(devtools.Unreachable,
		"Check that it is Chromium or an Electron application that allows remote debugging, and that it has a display (on a server, run rea under xvfb-run).",
		"the program offered no page to drive (%v); it wrote: %s", err, cmp.Or(output[max(0, len(output)-600):], "nothing"))
}
