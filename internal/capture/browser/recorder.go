package browser

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/debugger"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/cdproto/webmcp"

	"rea/internal/capture/browser/devtools"
	"rea/internal/capture/browser/redact"
)

const (
	maxEvents     = 5000
	maxEventBytes = 2 << 20 // of all events together
	maxTextBytes  = 32 << 10
	maxListed     = 10000 // scripts, tools, contexts, hosts or open requests
)

// recorder turns the browser's events into Events, and keeps what tells whether a page is at rest.
type recorder struct {
	conn    *devtools.Conn
	filter  origins
	secrets *redact.Redactor
	// families are those that are recorded.
	families []string
	detail   NetworkDetail
	// shapes records the shape of each body and message in place of its text.
	shapes bool
	// driving is set in a scenario: dialogs are answered, and new workers are held until they are watched.
	driving bool
	most    codeLimits

	mu       sync.Mutex
	step     string
	events   []*Event
	bytes    int
	gaps     []Gap
	excluded int
	seeding  bool
	// activity counts the events that show that the page is not at rest.
	activity int
	loading  map[cdp.FrameID]devtools.Session
	requests map[network.RequestID]*request
	sockets  map[network.RequestID]Text
	finished []*request // those whose bodies are still to be read
	contexts map[contextKey]scriptContext
	hosts    map[string]bool
	windows  []target.ID // in the order that they were opened
	scripts  []parsedScript
	tools    []*webmcp.Tool
}

type contextKey struct {
	session target.SessionID
	id      runtime.ExecutionContextID
}

// scriptContext is a world that scripts run in.
type scriptContext struct {
	origin string
	// foreign marks a world of an extension, or our own.
	foreign bool
}

type parsedScript struct {
	*debugger.EventScriptParsed
	session devtools.Session
}

func newRecorder(filter origins) *recorder {
	return &recorder{
		filter: filter, secrets: new(redact.Redactor), loading: map[cdp.FrameID]devtools.Session{}, requests: map[network.RequestID]*request{},
		sockets: map[network.RequestID]Text{}, contexts: map[contextKey]scriptContext{}, hosts: map[string]bool{},
		most: codeLimits{maxScriptBytes, maxMapBytes, maxScriptsBytes},
	}
}

func (r *recorder) listen(conn *devtools.Conn) {
	r.conn = conn
	conn.Handle(func(e devtools.Event) {
		r.locked(func() {
			if strings.HasPrefix(e.Method, "Network.") || strings.HasPrefix(e.Method, "Fetch.") {
				r.onNetwork(e)
			} else {
				r.onPage(e)
			}
		})
	})
}

func (r *recorder) locked(work func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	work()
}

// on decodes an event for its handler.
func on[T any](r *recorder, e devtools.Event, handle func(devtools.Session, *T)) {
	var params T
	if devtools.Decode(e.Params, &params) != nil {
		r.addGap(FacetEvents, "an event of type %s could not be read", e.Method)
		return
	}
	handle(e.Session, &params)
}

// gap notes that a facet of the current step is incomplete.
func (r *recorder) gap(facet, format string, args ...any) {
	r.locked(func() { r.addGap(facet, format, args...) })
}

func (r *recorder) addGap(facet, format string, args ...any) {
	if gap := (Gap{r.step, facet, redact.Cut(fmt.Sprintf(format, args...), 2000)}); !slices.Contains(r.gaps, gap) {
		r.gaps = append(r.gaps, gap)
	}
}

// text bounds a string of an event, and counts it.
func (r *recorder) text(s string) Text {
	text := redact.Cut(s, min(maxTextBytes, max(256, maxEventBytes-r.bytes)))
	if r.bytes += len(text); text.IsCut() {
		r.addGap(FacetEvents, "the text of an event is cut: one may have %d bytes, and all together %d", maxTextBytes, maxEventBytes)
	}
	return text
}

// add records an event about address, if it is wanted and there is room. fill is only called then.
func (r *recorder) add(family, address string, fill func(*Event)) *Event {
	switch {
	case !slices.Contains(r.families, family):
	case !r.filter.allowsWithin(address):
		r.excluded++
	case len(r.events) >= maxEvents || r.bytes >= maxEventBytes:
		r.addGap(FacetEvents, "events after the first %d are left out: the limits are %d events and %d bytes", len(r.events), maxEvents, maxEventBytes)
	default:
		event := &Event{StepID: r.step, Family: family}
		fill(event)
		r.events = append(r.events, event)
		return event
	}
	return nil
}

// note records an event that is only a type and a URL.
func (r *recorder) note(family, kind, address string) {
	r.add(family, address, func(e *Event) { e.Type, e.URL = kind, r.text(address) })
}

func (r *recorder) onPage(e devtools.Event) {
	switch e.Method {
	case "Runtime.executionContextCreated":
		on(r, e, r.contextCreated)
	case "Runtime.consoleAPICalled":
		on(r, e, r.logged)
	case "Runtime.exceptionThrown":
		on(r, e, r.thrown)
	case "Page.frameStartedLoading", "Page.frameStoppedLoading", "Page.frameDetached":
		on(r, e, func(s devtools.Session, p *page.EventFrameStartedLoading) { r.frameChanged(s, p.FrameID, e.Method) })
	case "Page.frameNavigated":
		on(r, e, r.navigated)
	case "Page.javascriptDialogOpening":
		on(r, e, r.dialog)
	case "Page.windowOpen":
		on(r, e, func(_ devtools.Session, p *page.EventWindowOpen) { r.note(Popups, "", p.URL) })
	case "Browser.downloadWillBegin":
		on(r, e, func(_ devtools.Session, p *cdpbrowser.EventDownloadWillBegin) {
			r.add(Downloads, p.URL, func(e *Event) { e.URL, e.Text = r.text(p.URL), r.text(p.SuggestedFilename) })
		})
	case "Target.targetCreated":
		on(r, e, func(_ devtools.Session, p *target.EventTargetCreated) {
			if p.TargetInfo.Type == "page" && !strings.HasPrefix(p.TargetInfo.URL, "devtools:") && len(r.windows) < maxListed {
				r.windows = append(r.windows, p.TargetInfo.TargetID)
			}
		})
	case "Target.attachedToTarget":
		on(r, e, r.attached)
	case "Debugger.scriptParsed":
		on(r, e, r.parsed)
	case "WebMCP.toolsAdded":
		on(r, e, r.toolsAdded)
	case "WebMCP.toolsRemoved":
		on(r, e, r.toolsRemoved)
	}
}

func (r *recorder) contextCreated(s devtools.Session, p *runtime.EventExecutionContextCreated) {
	c := p.Context
	if len(r.contexts) < maxListed {
		r.contexts[contextKey{s.ID, c.ID}] = scriptContext{c.Origin, c.Name == worldName || strings.HasPrefix(c.Origin, "chrome-extension:") && c.Name != ""}
	}
	r.sawHost(c.Origin)
}

func (r *recorder) sawHost(address string) {
	if len(r.hosts) < maxListed {
		r.hosts[hostOf(address)] = true
	}
}

// speaker returns what to filter a context's doings by. With a filter, one of unknown or opaque origin fails it.
func (r *recorder) speaker(s devtools.Session, id runtime.ExecutionContextID) string {
	return cmp.Or(originOf(r.contexts[contextKey{s.ID, id}].origin), "opaque://")
}

func (r *recorder) logged(s devtools.Session, p *runtime.EventConsoleAPICalled) {
	r.add(Console, r.speaker(s, p.ExecutionContextID), func(e *Event) {
		words := make([]string, len(p.Args))
		for i, arg := range p.Args {
			words[i] = describe(arg)
		}
		e.Type, e.Text = string(p.Type), r.text(strings.Join(words, " "))
	})
}

func (r *recorder) thrown(s devtools.Session, p *runtime.EventExceptionThrown) {
	d := p.ExceptionDetails
	r.add(PageErrors, r.speaker(s, d.ExecutionContextID), func(e *Event) {
		e.Text = r.text(strings.TrimSpace(d.Text + " " + describe(d.Exception)))
	})
}

// describe words a value as a console does, from the preview that came with it.
func describe(value *runtime.RemoteObject) string {
	var text string
	switch {
	case value == nil:
		return ""
	case value.Type == "string" && devtools.Decode(value.Value, &text) == nil:
		return text
	case value.Preview == nil || value.Subtype != "" && value.Subtype != "array":
		return cmp.Or(value.Description, string(value.Value), string(value.Type))
	}
	var parts []string
	for _, p := range value.Preview.Properties {
		if value.Subtype == "array" {
			parts = append(parts, p.Value)
		} else {
			parts = append(parts, p.Name+": "+p.Value)
		}
	}
	if value.Preview.Overflow {
		parts = append(parts, "…")
	}
	if text = strings.Join(parts, ", "); value.Subtype == "array" {
		return "[" + text + "]"
	}
	return "{" + text + "}"
}

func (r *recorder) frameChanged(s devtools.Session, frame cdp.FrameID, method string) {
	r.activity++
	delete(r.loading, frame)
	switch method {
	case "Page.frameStartedLoading":
		r.loading[frame] = s
	case "Page.frameDetached":
		r.abandon(frame, "")
	}
}

func (r *recorder) navigated(_ devtools.Session, p *page.EventFrameNavigated) {
	r.activity++
	r.abandon(p.Frame.ID, p.Frame.LoaderID)
	kind := "child"
	if p.Frame.ParentID == "" {
		kind = "main"
	}
	r.note(Frames, kind, p.Frame.URL+p.Frame.URLFragment)
}

// dialog accepts a dialog in a scenario, since the page can do nothing while it is open.
func (r *recorder) dialog(s devtools.Session, p *page.EventJavascriptDialogOpening) {
	r.add(Dialogs, p.URL, func(e *Event) { e.Type, e.Text = string(p.Type), r.text(p.Message) })
	if r.driving {
		devtools.Post(s, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true, PromptText: p.DefaultPrompt})
	}
}

// attached watches a page's workers, and its frames that run in other processes.
func (r *recorder) attached(parent devtools.Session, p *target.EventAttachedToTarget) {
	if parent.ID == "" {
		return // a page that we attached to ourselves
	}
	child := r.conn.Session(p.SessionID)
	if r.activity++; p.TargetInfo.Type != "iframe" {
		r.note(Workers, p.TargetInfo.Type, p.TargetInfo.URL)
	}
	devtools.Post(child, runtime.Enable, cdp.Empty{})
	devtools.Post(child, network.Enable, network.EnableParams{})
	if slices.Contains(r.families, FacetScripts) {
		watchScripts(child)
	}
	devtools.Post(child, target.SetAutoAttach, r.autoAttach())
	if p.WaitingForDebugger {
		devtools.Post(child, runtime.RunIfWaitingForDebugger, cdp.Empty{})
	}
}

func (r *recorder) autoAttach() target.SetAutoAttachParams {
	return target.SetAutoAttachParams{AutoAttach: true, WaitForDebuggerOnStart: r.driving, Flatten: new(true)}
}

// stop returns the events, numbered, and what they lack. No more are recorded.
func (r *recorder) stop() (events []Event, completeness Completeness) {
	r.locked(func() {
		r.families = nil
		for i, e := range r.events {
			e.Sequence = i + 1
			events = append(events, *e)
		}
		completeness = completenessOf(slices.Clone(r.gaps), r.excluded)
	})
	return events, completeness
}

// clean takes the credentials out of a result.
func (r *recorder) clean(result any) error {
	if r.secrets.Overwhelmed() {
		return devtools.Failf(devtools.TooLarge, "Watch the page for a shorter time.", "the page used more credentials than can be redacted, so nothing of it is kept")
	}
	r.secrets.All(result)
	return nil
}
