// Package process holds the tools that run a program and watch it.
package process

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	"rea/internal/capture/process"
	"rea/internal/catalog/define"
	"rea/internal/evidence"
	"rea/internal/proc"
	"rea/internal/session"
	"rea/internal/tool"
)

// Family returns the tools.
func Family() define.Family {
	return define.Family{Name: "process", Title: "Running programs", Tools: []*define.Tool{captureScenario(), compareCaptures(), observeCalls()}}
}

func runsForeignCode() tool.Effects {
	return tool.Effects{ExecutesForeignCode: true, WritesFilesystem: true, MayDiscardData: true, AccessesNetwork: true, Accumulates: true}
}

func supportedHost(*session.Session) *define.Unavailable {
	if runtime.GOOS == "linux" || runtime.GOOS == "darwin" {
		return nil
	}
	return &define.Unavailable{Reason: define.UnsupportedHost, Message: proc.ErrUnsupported.Error(), Remediation: "Run rea on Linux or macOS; on Windows, within WSL."}
}

// CaptureArguments are the arguments of capture_process_scenario.
type CaptureArguments struct {
	process.Scenario
	define.Detail
}

func captureScenario() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "capture_process_scenario", Core: true, Effects: runsForeignCode(),
		Description: "Run a program on a pseudo-terminal with timed input, resizes and signals, and record its output, screens, processes, file changes and exit. " +
			"Everything it starts is ended afterwards. This is not a sandbox: the program has the user's rights.",
	}, func(ctx context.Context, call *define.Call, in CaptureArguments) (*process.Capture, error) {
		capture, err := process.Run(ctx, in.Scenario, reporter(ctx))
		if capture == nil {
			return nil, refusal(err)
		}
		if err := conclude(ctx, err, capture.Cleanup, capture); err != nil {
			return nil, err
		}
		m := &capture.Manifest
		call.Record.PredicateType, call.Record.CallerInputPath = evidence.ProcessCapture, &in.Executable
		call.Record.Subject = &evidence.Subject{Digest: evidence.Digest{SHA256: m.ExecutableSHA256}, Format: "file", LocalPath: &m.Executable, Name: new(filepath.Base(m.Executable))}
		replayed(call, capture.Coverage)
		if n := len(capture.Journal); n > 0 && capture.Exit.Reason == process.Exited && capture.Journal[n-1].Outcome == "not_reached" {
			call.Limit("the program exited before every event was performed; see event_journal")
		}
		return capture, nil
	}).When(supportedHost)
}

func reporter(ctx context.Context) func(string) {
	return func(message string) { tool.Report(ctx, "%s", message) }
}

// replayed marks the Evidence as one of a run on this machine.
func replayed(call *define.Call, coverage process.Coverage) {
	call.Record.Authority = evidence.ControlledReplay
	call.Record.Environment = &evidence.Environment{
		ID: runtime.GOOS + "-" + hostArchitecture(), Platform: runtime.GOOS, Architecture: hostArchitecture(), Isolation: "none",
	}
	call.Limits(coverage.Limitations...)
	if !proc.AdoptsOrphans {
		call.Limit("on this system, a process that detaches within 10 ms of its start can go unseen, and is then left running")
	}
}

func hostArchitecture() string {
	return strings.NewReplacer("amd64", "x86_64", "386", "x86").Replace(runtime.GOARCH)
}

func refusal(err error) error {
	if bad, ok := errors.AsType[*process.InputError](err); ok {
		return tool.BadArgument(bad.Argument, bad.Remedy, "%s", bad.Problem)
	}
	return err
}

// FailureDetails keep what was seen before a failure, and the state of the host apart from it.
type FailureDetails struct {
	Partial   any             `json:"partial_observation"`
	Cleanup   process.Cleanup `json:"cleanup"`
	Resources []string        `json:"resources,omitzero"`
	Execution string          `json:"execution_failure,omitzero"`
}

// conclude reports the cleanup of a run that had started, and returns its error, or nil if there is none.
func conclude(ctx context.Context, cause error, cleanup process.Cleanup, observation any) error {
	tool.Conclude(ctx, "cleanup "+cleanup.Status)
	details := FailureDetails{Partial: observation, Cleanup: cleanup, Resources: cleanup.Resources}
	switch {
	case len(cleanup.Resources) > 0:
		message := "rea cannot confirm that it removed everything: " + strings.Join(cleanup.Resources, ", ")
		if cause != nil {
			details.Execution, message = cause.Error(), fmt.Sprintf("%s (%v)", message, cause)
		}
		return tool.Errorf(tool.CleanupIncomplete, "Look for what details.cleanup lists, and for other processes of the program, and remove them yourself.", "%s", message).With(details)
	case cause == nil:
		return nil
	case errors.Is(cause, context.Canceled), errors.Is(cause, context.DeadlineExceeded):
		return tool.AsError(cause).With(details)
	}
	return tool.Errorf(tool.ProcessCaptureFailed, "Mend the cause that the message names. A debugger must be allowed to trace: in a container, add SYS_PTRACE.", "%v", cause).With(details)
}

// CompareArguments are the arguments of compare_process_captures.
type CompareArguments struct {
	Left  evidence.Source `json:"left" doc:"Evidence from capture_process_scenario: the original."`
	Right evidence.Source `json:"right" doc:"The same scenario, on the same program or its reconstruction."`
	process.Options
}

func compareCaptures() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "compare_process_captures",
		Description: "Compare two process captures in output, screens, exit, files and leftover processes, and show the first difference. " +
			"Times, process ids and temporary paths do not count. A partial capture is never unchanged.",
	}, func(ctx context.Context, call *define.Call, in CompareArguments) (*process.Comparison, error) {
		var sides [2]process.Capture
		for i, source := range []evidence.Source{in.Left, in.Right} {
			record, err := call.Use(ctx, source, "capture_process_scenario")
			if err != nil {
				return nil, err
			}
			if err := record.Decode(&sides[i]); err != nil || sides[i].Manifest.ExecutableSHA256 == "" || sides[i].Coverage.Status == "" {
				return nil, tool.BadArgument([]string{"left", "right"}[i], "Capture the scenario again with this rea.", "%s is not a capture in rea's format", record.ID)
			}
		}
		comparison, err := process.Compare(&sides[0], &sides[1], in.Options)
		if err != nil {
			return nil, refusal(err)
		}
		call.Record.Authority = evidence.ControlledReplay
		call.Limits(comparison.Limitations...)
		return comparison, nil
	})
}
