package browser

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/chromedp/cdproto/target"

	"rea/internal/capture/browser/devtools"
)

// Endpoint names a browser that is running.
type Endpoint struct {
	CDPEndpoint    Text     `json:"cdp_endpoint" example:"http://127.0.0.1:9222" doc:"The DevTools endpoint. It must be on loopback."`
	AllowedOrigins []string `json:"allowed_origins,omitzero" doc:"Report only on these origins, such as https://example.com. Empty means all."`
}

// Page names a page in a browser that is running.
type Page struct {
	Endpoint
	TargetID  string `json:"target_id" min:"1" doc:"From list_browser_targets."`
	TimeoutMS int    `json:"timeout_ms,omitzero" default:"30000" min:"1" max:"600000" doc:"How long the page has to answer."`
}

// Targets is what a browser has open.
type Targets struct {
	Browser          Product  `json:"browser"`
	Targets          []Target `json:"targets"`
	ExcludedByOrigin int      `json:"excluded_by_origin"`
}

func (e Endpoint) connect(ctx context.Context) (*recorder, error) {
	filter, err := parseOrigins(e.AllowedOrigins)
	if err != nil {
		return nil, err
	}
	conn, err := devtools.Dial(ctx, string(e.CDPEndpoint))
	if err != nil {
		return nil, err
	}
	r := newRecorder(filter)
	r.listen(conn)
	return r, nil
}

// unanswered gives a page that hangs or dies its remedy.
func unanswered(err error) error {
	if _, late := errors.AsType[timeoutError](err); late || isDead(err) {
		return devtools.Failf(devtools.Unreachable, "Close any dialog in the page, or reload it, and call again; a slow page needs a larger timeout_ms.", "%v", err)
	}
	return err
}

func isDead(err error) bool {
	return errors.Is(err, devtools.ErrCrashed) || errors.Is(err, devtools.ErrClosed) || errors.Is(err, devtools.ErrGone)
}

// ListTargets lists pages and workers, pages first.
func ListTargets(ctx context.Context, e Endpoint) (_ *Targets, err error) {
	defer func() { err = unanswered(err) }()
	r, err := e.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer r.conn.Close()
	ctx, cancel := within(ctx, "the limit in ms", lastWordMS)
	defer cancel()
	list := new(Targets)
	if list.Browser, err = productOf(ctx, r.conn); err != nil {
		return nil, err
	}
	found, err := devtools.Call(ctx, r.conn.Browser(), target.GetTargets, target.GetTargetsParams{})
	if err != nil {
		return nil, err
	}
	var others []Target
	for _, info := range found.TargetInfos {
		r.locked(func() { r.sawHost(info.URL) })
		switch {
		case info.Type == "browser_ui":
		case !r.filter.allows(info.URL):
			list.ExcludedByOrigin++
		case info.Type == "page":
			list.Targets = append(list.Targets, targetOf(info))
		default:
			others = append(others, targetOf(info))
		}
	}
	list.Targets = append(list.Targets, others...)
	if err := r.learnCookies(ctx, r.conn.Browser()); err != nil {
		return nil, err
	}
	return list, r.clean(list)
}

// lastWordMS is how long the browser has to give its cookies, after a page has hung or the call was cancelled.
const lastWordMS = 10000

// look is one passive visit to a page.
type look struct {
	*tab
	Observation
	// fault is why the visit ended early: the page hung, crashed or closed.
	fault error
}

// observe attaches to a page, calls work and detaches. A page that fails
// meanwhile is not an error: the look has a fault, and a gap that says so.
func (p Page) observe(ctx context.Context, extra time.Duration, prepare func(*recorder), work func(context.Context, *tab) error) (_ *look, err error) {
	r, err := p.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer func() {
		if r.conn.Close(); err != nil {
			err = r.cleanError(unanswered(err))
		}
	}()
	r.locked(func() { prepare(r) })
	limited, cancel := context.WithTimeoutCause(ctx, milliseconds(p.TimeoutMS)+extra, timeoutError{"the page does not answer: timeout_ms", p.TimeoutMS})
	defer cancel()
	l := new(look)
	if err := l.open(ctx, r, target.ID(p.TargetID)); err != nil {
		return nil, err
	}
	if l.fault = l.watch(limited); l.fault == nil {
		l.fault = work(limited, l.tab)
	}
	return l, l.close(ctx)
}

func (l *look) open(ctx context.Context, r *recorder, id target.ID) (err error) {
	ctx, cancel := within(ctx, "the browser does not answer: the limit in ms", lastWordMS)
	defer cancel()
	if l.Browser, err = productOf(ctx, r.conn); err != nil {
		return err
	}
	if l.Target, err = r.describeTarget(ctx, id); err != nil {
		return err
	}
	if !slices.Contains([]string{"page", "iframe", "webview", "background_page"}, l.Target.Type) {
		return devtools.Failf(devtools.BadRequest, "Choose a target whose type is page.", "the target is a %s, not a page", l.Target.Type)
	}
	l.tab, err = attach(ctx, r, id)
	return err
}

func (l *look) close(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if _, refusal := errors.AsType[*devtools.Failure](l.fault); refusal {
		return l.fault
	}
	ctx, cancel := within(ctx, "the browser does not answer: the limit in ms", lastWordMS)
	defer cancel()
	if l.fault != nil {
		l.gap(FacetAll, "the observation is cut short: %v", l.fault)
	} else if now, err := l.describeTarget(ctx, l.id); err != nil { // it may have left the allowed origins
		return err
	} else if now.URL != l.Target.URL {
		l.Target = now
		l.gap(FacetAll, "the page navigated while it was observed, so the parts may be of different documents")
	}
	return l.learnCookies(ctx, l.Session)
}

// cleanError takes the credentials out of an error that may quote the page.
func (r *recorder) cleanError(err error) error {
	if failure, ok := errors.AsType[*devtools.Failure](err); ok {
		return &devtools.Failure{Cause: failure.Cause, Message: r.secrets.Clean(failure.Message), Remedy: failure.Remedy}
	}
	if clean := r.secrets.Clean(err.Error()); clean != err.Error() {
		return errors.New(clean)
	}
	return err
}

// observation ends the recording.
func (l *look) observation() (Observation, []Event) {
	events, completeness := l.stop()
	l.Completeness = completeness
	return l.Observation, events
}

// ScreenshotRequest asks for a picture of a page.
type ScreenshotRequest struct {
	Page
	FullPage bool `json:"full_page,omitzero" doc:"The whole page, not only what is in the window."`
}

// Screenshot is a picture of a page.
type Screenshot struct {
	Observation
	Artifact *Picture `json:"artifact"`
}

// TakeScreenshot pictures a page as it is.
func TakeScreenshot(ctx context.Context, request ScreenshotRequest) (*Screenshot, error) {
	shot := new(Screenshot)
	l, err := request.observe(ctx, 0, func(*recorder) {}, func(ctx context.Context, t *tab) (err error) {
		shot.Artifact, err = t.screenshot(ctx, request.FullPage, false)
		return err
	})
	if err != nil {
		return nil, err
	}
	if l.fault != nil {
		return nil, l.cleanError(unanswered(l.fault))
	}
	shot.Observation, _ = l.observation()
	return shot, errors.Join(shot.Artifact.mask(l.secrets), l.clean(shot))
}
