package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"rea/internal/capture/browser/devtools"
	"rea/internal/capture/browser/redact"
)

// maxSnapshotBytes bounds the outlines and pictures of all steps together.
const maxSnapshotBytes = 64 << 20

// How a step ended.
const (
	Completed = "completed"
	Unsettled = "unsettled" // the action was done, and the page did not come to rest
	Failed    = "failed"
	Crashed   = "crashed"
	Skipped   = "skipped"
)

// Step is an action, and the page after it. The facets that were not asked for are left out.
type Step struct {
	StepID string `json:"step_id"`
	Action string `json:"action"`
	// Input is what the action typed, pressed or chose. Steps that differ in it are of different scenarios.
	Input  Text   `json:"input,omitzero"`
	Status string `json:"status" enum:"completed,unsettled,failed,crashed,skipped"`
	Error  Text   `json:"error,omitzero"`
	URL    Text   `json:"url,omitzero"`
	// EventCount is how many of the capture's events are this step's.
	EventCount    int      `json:"event_count"`
	DOM           *Outline `json:"dom,omitzero"`
	Accessibility *Outline `json:"accessibility,omitzero"`
	Storage       *Storage `json:"storage,omitzero"`
	History       []Text   `json:"history,omitzero"`
	Screenshot    *Picture `json:"screenshot,omitzero"`
}

// Setting is how a scenario was run.
type Setting struct {
	Mode string `json:"mode" enum:"launch,connect,electron"`
	// Origin is where it began. A comparison treats the two origins as one.
	Origin Text     `json:"origin"`
	Events []string `json:"events"`
}

// Capture is the record of a scenario.
type Capture struct {
	Browser      Product      `json:"browser"`
	Scenario     Setting      `json:"scenario"`
	DurationMS   int          `json:"duration_ms"`
	Steps        []Step       `json:"steps"`
	Events       []Event      `json:"events"`
	Completeness Completeness `json:"completeness"`
	// Output is the start of what an Electron application wrote to stdout and stderr.
	Output Text `json:"output,omitzero"`
}

// scenario is one run.
type scenario struct {
	*Plan
	*recorder
	electron bool
	values   map[string]string // of the secrets, by id
	report   func(string)

	owned *devtools.Owned
	// prepare readies each page that is attached to.
	prepare func(context.Context, *tab) error
	tabs    map[int]*tab
	current *tab
	capture Capture
	stored  int
	// vetted is how many events were recorded before the cookies were last read.
	vetted int
}

// run connects, performs the steps and cleans up. If the scenario began, the
// capture is returned even with an error, which is then ctx's or a *devtools.LeftoverError.
func (s *scenario) run(ctx context.Context, connect, start func(context.Context) error) (capture *Capture, err error) {
	began := time.Now()
	limited, cancel := within(ctx, "timeout_ms", s.TimeoutMS)
	defer cancel()
	defer func() {
		if leftover := s.disconnect(); leftover != nil {
			err = leftover
		} else if ctx.Err() != nil {
			err = ctx.Err()
		} else if err != nil {
			err = s.cleanError(s.explain(err))
		}
	}()
	s.report("starting the browser")
	if err := connect(limited); err != nil {
		return nil, err
	}
	if s.capture.Browser, err = productOf(limited, s.conn); err != nil {
		return nil, err
	}
	s.steps(limited, start)
	s.capture.DurationMS = int(time.Since(began).Milliseconds())
	if err := s.finish(); err != nil {
		return nil, err
	}
	return &s.capture, nil
}

func (s *scenario) disconnect() error {
	switch {
	case s.owned != nil:
		s.report("closing the browser")
		return s.owned.Close()
	case s.conn != nil:
		s.conn.Close()
	}
	return nil
}

func (s *scenario) steps(ctx context.Context, start func(context.Context) error) {
	going := s.runStep(ctx, &Action{StepID: StartStep, Action: "start"}, len(s.Actions) == 0, start)
	for i := range s.Actions {
		a := &s.Actions[i]
		if !going {
			s.capture.Steps = append(s.capture.Steps, Step{StepID: a.StepID, Action: a.Action, Input: a.input(), Status: Skipped})
			continue
		}
		going = s.runStep(ctx, a, i == len(s.Actions)-1, func(ctx context.Context) error {
			if a.WindowIndex != nil {
				if err := s.switchTo(ctx, *a.WindowIndex); err != nil {
					return err
				}
			}
			return s.perform(ctx, s.current, a)
		})
	}
}

// runStep acts, lets the page settle and records it. It reports whether the scenario can go on.
func (s *scenario) runStep(ctx context.Context, a *Action, last bool, act func(context.Context) error) bool {
	s.report(fmt.Sprintf("step %d of %d: %s", len(s.capture.Steps), len(s.Actions), a.Action))
	s.locked(func() { s.step = a.StepID })
	step := Step{StepID: a.StepID, Action: a.Action, Input: a.input(), Status: Completed}
	limited, cancel := within(ctx, "the action's timeout_ms", cmp.Or(a.TimeoutMS, s.ActionTimeoutMS)+a.DurationMS)
	err := act(limited)
	if cancel(); err == nil {
		err = s.settle(ctx, &step)
	}
	if errors.Is(err, devtools.ErrClosed) && s.current != s.tabs[0] { // a popup that closes itself
		s.current = s.tabs[0]
		err = s.settle(ctx, &step)
	}
	if ctx.Err() == nil && s.current.Err() == nil { // after a failure too: the page shows why
		err = cmp.Or(err, s.record(ctx, &step, last || err != nil))
	}
	if err = cmp.Or(s.current.Err(), err); err == nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		step.Status, step.Error = Failed, redact.Cut(err.Error(), 2000)
		if errors.Is(err, devtools.ErrCrashed) || errors.Is(err, devtools.ErrGone) {
			step.Status = Crashed
		}
		s.gap(FacetAll, "%s, and the scenario ends here: %v", step.Status, err)
	}
	s.vet(ctx, &step)
	s.capture.Steps = append(s.capture.Steps, step)
	return err == nil
}

// vet reads the cookies. If the browser can no longer tell them, what the page said in this step may hold one, and is dropped.
func (s *scenario) vet(ctx context.Context, step *Step) {
	patience := lastWordMS
	if errors.Is(ctx.Err(), context.Canceled) {
		patience = 1000
	}
	ctx, cancel := within(context.WithoutCancel(ctx), "the limit in ms", patience)
	defer cancel()
	var heard int
	s.locked(func() { heard = len(s.events) })
	err := s.learnCookies(ctx, s.current.Session)
	s.locked(func() {
		if err == nil {
			s.vetted = heard
			return
		}
		*step = Step{StepID: step.StepID, Action: step.Action, Input: step.Input, Status: step.Status, Error: step.Error}
		s.events, s.families = s.events[:s.vetted], nil
		s.addGap(FacetAll, "what the page said is left out: %v", err)
	})
}

// settle waits until a whole settle_ms passes with no request open and no change.
func (s *scenario) settle(ctx context.Context, step *Step) error {
	limited, cancel := within(ctx, "settle_timeout_ms", s.SettleTimeoutMS+s.SettleMS)
	defer cancel()
	err := until(limited, func() (string, error) {
		before, waiting := s.busy()
		if waiting != "" {
			return waiting, s.current.Err()
		}
		unrest, err := ask[string](limited, s.current, "", "unrest", s.SettleMS)
		if after, _ := s.busy(); after != before && unrest == "" {
			unrest = "requests keep starting"
		}
		return unrest, err
	})
	if err != nil && ctx.Err() == nil && limited.Err() != nil {
		step.Status = Unsettled
		s.gap(FacetAll, "the page did not settle, so it is recorded in motion: %v", err)
		return nil
	}
	return err
}

func (s *scenario) record(ctx context.Context, step *Step, last bool) error {
	ctx, cancel := within(ctx, "the page does not answer: action_timeout_ms", s.ActionTimeoutMS)
	defer cancel()
	t, facets := s.current, s.Capture.AfterEachStep
	if last {
		facets = slices.Concat(facets, s.Capture.AtEnd)
	}
	t.readBodies(ctx)
	page, err := t.describeTarget(ctx, t.id)
	if err != nil {
		return err
	}
	step.URL = page.URL
	for _, facet := range slices.Compact(slices.Sorted(slices.Values(facets))) {
		if s.stored > maxSnapshotBytes {
			s.gap(facet, "the %s is left out: the steps together may hold %d bytes", facet, maxSnapshotBytes)
			continue
		}
		err := s.recordFacet(ctx, step, facet)
		if _, thrown := errors.AsType[thrownError](err); thrown || devtools.Refused(err) {
			s.gap(facet, "the %s could not be recorded: %v", facet, err)
		} else if err != nil {
			return err
		}
	}
	s.stored += step.size()
	return nil
}

func (s *scenario) recordFacet(ctx context.Context, step *Step, facet string) (err error) {
	switch t := s.current; facet {
	case FacetDOM:
		step.DOM, err = t.dom(ctx)
	case FacetAccessibility:
		step.Accessibility, err = t.accessibility(ctx, true)
	case FacetStorage:
		step.Storage, err = t.storage(ctx)
	case FacetHistory:
		step.History, err = t.history(ctx)
	case FacetScreenshot:
		thaw, err := t.invoke(ctx, "", false, "freeze")
		if err != nil {
			return err
		}
		if step.Screenshot, err = t.screenshot(ctx, false, len(s.values) > 0); err == nil {
			_, err = t.invoke(ctx, thaw.ObjectID, true, "thaw")
		}
		return err
	}
	return err
}

func (step *Step) size() (size int) {
	for _, outline := range []*Outline{step.DOM, step.Accessibility} {
		if outline != nil {
			size += len(outline.Outline)
		}
	}
	if step.Screenshot != nil {
		size += step.Screenshot.Bytes
	}
	return size
}

// finish completes the capture and takes the credentials out of it.
func (s *scenario) finish() error {
	c := &s.capture
	c.Events, c.Completeness = s.stop()
	c.Events = c.Events[:s.vetted] // the rest came after the last step
	c.Scenario.Events = slices.Compact(slices.Sorted(slices.Values(s.Capture.Events)))
	c.Scenario.Origin = Text(originOf(string(cmp.Or(c.Scenario.Origin, c.Steps[0].URL))))
	if s.electron {
		c.Output = s.output()
	}
	counts := map[string]int{}
	for _, e := range c.Events {
		counts[e.StepID]++
	}
	for i := range c.Steps {
		step := &c.Steps[i]
		if step.EventCount = counts[step.StepID]; step.Screenshot != nil {
			if err := step.Screenshot.mask(s.secrets); err != nil {
				return err
			}
		}
	}
	return s.clean(c)
}

func (s *scenario) output() Text {
	text, more := s.owned.Output()
	if more {
		text += redact.CutMark
	}
	return Text(text)
}
