package browser

import (
	"context"
	"errors"
	"runtime"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/capture/browser"
	"rea/internal/capture/browser/devtools"
	"rea/internal/catalog/define"
	"rea/internal/catalog/view"
	"rea/internal/evidence"
	"rea/internal/files"
	"rea/internal/tool"
)

func drives() tool.Effects { return tool.Effects{ExecutesForeignCode: true, AccessesNetwork: true} }

// WebArguments are the arguments of capture_browser_scenario.
type WebArguments struct {
	browser.WebRequest
	define.Detail
}

func captureWeb() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: WebScenario, Effects: drives(),
		Description: "Start a Chromium with a new profile, or attach to an open page, perform actions, and record each step's DOM, requests, console, storage and screenshot. " +
			"This runs the page's code and is not a sandbox. A step that fails, crashes or never settles gives a partial capture that says so. " +
			"The complete result is large: pass detail=summary, and give the returned Evidence to compare_web_captures.",
	}, func(ctx context.Context, call *define.Call, in WebArguments) (*browser.Capture, error) {
		if strings.HasPrefix(string(in.Browser.ExecutablePath), "~") {
			if err := expand(&in.Browser.ExecutablePath); err != nil {
				return nil, err
			}
		}
		capture, err := browser.RunWeb(ctx, &in.WebRequest, reporter(ctx))
		call.Parameters = in.WebRequest
		return replayed(call, capture, err)
	}).WithViews(withoutPixels)
}

// ElectronArguments are the arguments of capture_electron_scenario.
type ElectronArguments struct {
	browser.ElectronRequest
	define.Detail
}

func captureElectron() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: ElectronCapture, Effects: drives(),
		Description: "Start an Electron application with a new profile, perform actions in its windows, and record each step as capture_browser_scenario does. " +
			"The application runs with your rights: this is not a sandbox. All that it started is ended afterwards.",
	}, func(ctx context.Context, call *define.Call, in ElectronArguments) (*browser.Capture, error) {
		paths := []*browser.Text{&in.ApplicationPath, &in.ApplicationRoot}
		if strings.HasPrefix(string(in.ExecutablePath), "~") {
			paths = append(paths, &in.ExecutablePath)
		}
		if err := expand(paths...); err != nil {
			return nil, err
		}
		capture, err := browser.RunElectron(ctx, &in.ElectronRequest, reporter(ctx))
		call.Parameters = in.ElectronRequest
		call.Limit("only windows are watched: the main process and its IPC are not, nor are requests before the first action (a reload records those)")
		return replayed(call, capture, err)
	}).WithViews(withoutPixels)
}

func expand(paths ...*browser.Text) error {
	for _, path := range paths {
		if *path == "" {
			continue
		}
		whole, err := files.Abs(string(*path))
		if err != nil {
			return err
		}
		*path = browser.Text(whole)
	}
	return nil
}

func reporter(ctx context.Context) func(string) {
	return func(message string) { tool.Report(ctx, "%s", message) }
}

// FailureDetails keep what was seen before a scenario was cancelled, or before its cleanup failed.
type FailureDetails struct {
	Partial *browser.Capture `json:"partial_observation"`
	// Resources are the kinds that remain.
	Resources []string `json:"resources,omitzero"`
}

// replayed makes the Evidence one of a run on this machine, or words why there is none.
func replayed(call *define.Call, capture *browser.Capture, err error) (*browser.Capture, error) {
	if leftover, ok := errors.AsType[*devtools.LeftoverError](err); ok {
		return nil, tool.Errorf(tool.CleanupIncomplete, "End the processes that use the folder, and remove it.", "%v", err).With(FailureDetails{capture, leftover.Kinds})
	} else if err != nil && capture != nil {
		return nil, tool.AsError(err).With(FailureDetails{Partial: capture})
	} else if err != nil {
		return nil, explain(call, err)
	}
	architecture := strings.NewReplacer("amd64", "x86_64", "386", "x86").Replace(runtime.GOARCH)
	call.Record.Authority = evidence.ControlledReplay
	call.Record.Environment = &evidence.Environment{ID: runtime.GOOS + "-" + architecture, Platform: runtime.GOOS, Architecture: architecture, Isolation: "none"}
	call.Limits(capture.Completeness.Limitations()...)
	if last := lastPicture(capture); last != nil {
		attach(call, last)
	}
	return capture, nil
}

// lastPicture returns the latest screenshot, or nil.
func lastPicture(capture *browser.Capture) *browser.Picture {
	for i := len(capture.Steps) - 1; i >= 0; i-- {
		if picture := capture.Steps[i].Screenshot; picture != nil {
			return picture
		}
	}
	return nil
}

// withoutPixels keeps base64, which is of no use cut short, out of summaries and pages of steps.
func withoutPixels(parent *evidence.Record, request view.Request) (*view.Payload, error) {
	switch {
	case request.Kind == "summary":
		return view.Summarize(dropPixels(parent.Result)), nil
	case request.Kind == "page" && request.Collection == "steps":
		return view.Page(tool.Elements(dropPixels(tool.Members(parent.Result).Get("steps"))), request), nil
	}
	return nil, nil
}

func dropPixels(value jsontext.Value) jsontext.Value {
	if value.Kind() == '[' {
		steps := tool.Elements(value)
		for i := range steps {
			steps[i] = dropPixels(steps[i])
		}
		return tool.Array(steps)
	}
	var kept tool.Object
	for _, member := range tool.Members(value) {
		switch member.Name {
		case "data_base64":
			continue
		case "steps", "screenshot", "artifact":
			member.Value = dropPixels(member.Value)
		}
		kept = append(kept, member)
	}
	return kept.Value()
}
