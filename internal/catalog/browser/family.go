// Package browser holds the tools that watch web pages and Electron applications, and compare what they saw.
package browser

import (
	"errors"

	"rea/internal/capture/browser"
	"rea/internal/capture/browser/devtools"
	"rea/internal/catalog/define"
	"rea/internal/evidence"
	"rea/internal/provider"
	"rea/internal/tool"
)

// The tools whose Evidence other tools take.
const (
	Inspect         = "inspect_web_page"
	Screenshot      = "capture_web_screenshot"
	Discover        = "discover_webmcp_tools"
	WebScenario     = "capture_browser_scenario"
	ElectronCapture = "capture_electron_scenario"
)

// Family returns the tools.
func Family() define.Family {
	return define.Family{Name: "browser", Title: "Web pages and Electron", Tools: []*define.Tool{
		listTargets(), inspectPage(), captureScreenshot(), discoverTools(), analyzeBundle(),
		captureWeb(), captureElectron(), compareCaptures(), compareScreenshots(),
	}}
}

// explain gives a failure its code.
func explain(call *define.Call, err error) error {
	failure, ok := errors.AsType[*devtools.Failure](err)
	if !ok {
		return err
	}
	code := [...]tool.Code{
		devtools.BadRequest: tool.InvalidRequest, devtools.NotInstalled: tool.CapabilityUnavailable, devtools.Unreachable: tool.ProviderUnavailable,
		devtools.NoTarget: tool.TargetUnavailable, devtools.Excluded: tool.AccessDenied, devtools.TooLarge: tool.ResourceConstraint,
	}[failure.Cause]
	typed := tool.Errorf(code, failure.Remedy, "%s", failure.Message)
	if code == tool.CapabilityUnavailable {
		typed.Details = tool.NotOfferedDetails{ProviderID: provider.Builtin, Operation: call.Record.Operation, Reason: define.ProviderMissing}
	}
	return typed
}

// observed makes the Evidence one of a page that somebody else runs.
func observed(call *define.Call, completeness browser.Completeness) {
	call.Record.Authority = evidence.ExternalService
	call.Limits(completeness.Limitations()...)
}

// attach sends a picture with the reply.
func attach(call *define.Call, picture *browser.Picture) {
	call.Attachments = append(call.Attachments, define.Attachment{MIMEType: picture.MediaType, Data: picture.Data})
}
