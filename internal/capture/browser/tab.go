package browser

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/inspector"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"
	"github.com/go-json-experiment/json"

	"rea/internal/capture/browser/devtools"
	"rea/internal/capture/browser/redact"
)

//go:embed page.js
var helpers string

const (
	worldName    = "rea"
	pollInterval = 25 * time.Millisecond
)

// tab is a page that we are attached to.
type tab struct {
	devtools.Session
	*recorder
	id target.ID
}

func attach(ctx context.Context, r *recorder, id target.ID) (*tab, error) {
	attached, err := devtools.Call(ctx, r.conn.Browser(), target.AttachToTarget, target.AttachToTargetParams{TargetID: id, Flatten: new(true)})
	if err != nil {
		return nil, err
	}
	return &tab{r.conn.Session(attached.SessionID), r, id}, nil
}

// watch turns on the page's events.
func (t *tab) watch(ctx context.Context) error {
	devtools.Post(t.Session, inspector.Enable, cdp.Empty{}) // which reports an earlier crash too
	devtools.Post(t.Session, page.Enable, page.EnableParams{})
	devtools.Post(t.Session, network.Enable, network.EnableParams{MaxPostDataSize: new(int64(maxBodyBytes))})
	devtools.Post(t.Session, target.SetAutoAttach, t.autoAttach())
	return devtools.Do(ctx, t.Session, runtime.Enable, cdp.Empty{})
}

func productOf(ctx context.Context, conn *devtools.Conn) (Product, error) {
	version, err := devtools.Call(ctx, conn.Browser(), cdpbrowser.GetVersion, cdp.Empty{})
	return Product{version.Product, version.ProtocolVersion}, err
}

func targetOf(info *target.Info) Target {
	return Target{string(info.TargetID), info.Type, redact.Cut(info.Title, maxTextBytes), redact.Cut(info.URL, maxTextBytes), Text(originOf(info.URL))}
}

// describeTarget returns a page as the browser knows it, which works when the page itself hangs.
func (r *recorder) describeTarget(ctx context.Context, id target.ID) (Target, error) {
	found, err := devtools.Call(ctx, r.conn.Browser(), target.GetTargetInfo, target.GetTargetInfoParams{TargetID: id})
	if devtools.Refused(err) {
		return Target{}, devtools.Failf(devtools.NoTarget, "list_browser_targets gives the ids.", "the browser has no target %.80q", id)
	} else if err != nil {
		return Target{}, err
	}
	if !r.filter.allows(found.TargetInfo.URL) {
		return Target{}, errExcluded()
	}
	r.locked(func() { r.sawHost(found.TargetInfo.URL) })
	return targetOf(found.TargetInfo), nil
}

func errExcluded() error {
	return devtools.Failf(devtools.Excluded, "Add the page's origin to allowed_origins, or choose another page.", "the page is outside allowed_origins")
}

// world returns our own context in the page's current document.
func (t *tab) world(ctx context.Context) (runtime.ExecutionContextID, error) {
	tree, err := devtools.Call(ctx, t.Session, page.GetFrameTree, cdp.Empty{})
	if err != nil {
		return 0, err
	}
	frame := tree.FrameTree.Frame
	if !t.filter.allows(frame.URL) && frame.UnreachableURL == "" {
		return 0, errExcluded()
	}
	world, err := devtools.Call(ctx, t.Session, page.CreateIsolatedWorld, page.CreateIsolatedWorldParams{FrameID: frame.ID, WorldName: worldName})
	return world.ExecutionContextID, err
}

// thrownError is an exception in one of our helpers, as from a selector that is not valid.
type thrownError struct{ error }

// invoke runs a helper of page.js on an object, or on none.
func (t *tab) invoke(ctx context.Context, this runtime.RemoteObjectID, byValue bool, name string, args ...any) (_ *runtime.RemoteObject, err error) {
	params := runtime.CallFunctionOnParams{
		FunctionDeclaration: "function(...args) {" + helpers + "return helpers." + name + ".apply(this, args) }",
		ObjectID:            this, ReturnByValue: &byValue, AwaitPromise: new(true), Silent: new(true),
	}
	if this == "" {
		if params.ExecutionContextID, err = t.world(ctx); err != nil {
			return nil, err
		}
	}
	for _, arg := range args {
		value, err := json.Marshal(arg)
		if err != nil {
			return nil, errors.New("a value is not valid Unicode text")
		}
		params.Arguments = append(params.Arguments, &runtime.CallArgument{Value: value})
	}
	answer, err := devtools.Call(ctx, t.Session, runtime.CallFunctionOn, params)
	if err == nil && answer.ExceptionDetails != nil {
		message, _, _ := strings.Cut(describe(answer.ExceptionDetails.Exception), "\n")
		err = thrownError{errors.New(message)}
	}
	return answer.Result, err
}

// ask runs a helper for its value.
func ask[T any](ctx context.Context, t *tab, this runtime.RemoteObjectID, name string, args ...any) (value T, err error) {
	answer, err := t.invoke(ctx, this, true, name, args...)
	if err == nil && devtools.Decode(answer.Value, &value) != nil {
		err = fmt.Errorf("the page gave no answer to %s", name)
	}
	return value, err
}

// until repeats try until it names no obstacle. A refusal, as when a document
// is replaced under a command, is a reason to try again.
func until(ctx context.Context, try func() (obstacle string, err error)) error {
	last := "the page does not answer"
	for {
		obstacle, err := try()
		switch {
		case err == nil && obstacle == "":
			return nil
		case err == nil:
			last = obstacle
		case devtools.Refused(err):
			last = err.Error()
		case ctx.Err() == nil:
			return err
		}
		if err := pause(ctx, pollInterval); err != nil {
			return fmt.Errorf("%s: %w", last, err)
		}
	}
}

func pause(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return context.Cause(ctx)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// timeoutError is the end of one of our own time limits.
type timeoutError struct {
	name string
	ms   int
}

func (e timeoutError) Error() string { return fmt.Sprintf("%s of %d ran out", e.name, e.ms) }

// within limits ctx, so that its end names the setting to raise.
func within(ctx context.Context, name string, ms int) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, milliseconds(ms), timeoutError{name, ms})
}

func milliseconds(ms int) time.Duration { return time.Duration(ms) * time.Millisecond }
