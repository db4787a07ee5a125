//go:build linux

//nolint:staticcheck // Logging, sampling and roots are deprecated, but servers still use them.
package host_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func noteEvent(path, event string) {
	if file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		fmt.Fprintln(file, event)
		file.Close()
	}
}

// runPuppet is a server on stdio that speaks one era only, or misbehaves.
func runPuppet(mode string) {
	events := os.Getenv("EVENTS")
	noteEvent(events, "start")
	defer noteEvent(events, "stop")
	switch mode {
	case "crash":
		fmt.Fprintln(os.Stderr, "Error: cannot sign in with", os.Getenv("KEY"))
		return
	case "silent":
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	case "late":
		for _, err := os.Stat(events + ".go"); err != nil; _, err = os.Stat(events + ".go") {
			time.Sleep(50 * time.Millisecond)
		}
		mode = sessionEra
	}
	fmt.Println("a banner, which is not JSON")
	_ = newPuppet(mode, events).Run(context.Background(), &mcp.StdioTransport{})
}

func say(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

// newPuppet is a server made with the official Go SDK, with a tool for each thing that a host must carry.
func newPuppet(era, events string) *mcp.Server {
	s := mcp.NewServer(&mcp.Implementation{Name: "puppet", Version: "1"}, &mcp.ServerOptions{
		SupportedProtocolVersions: []string{era}, PageSize: 5,
		SubscribeHandler:        func(context.Context, *mcp.SubscribeRequest) error { return nil },
		UnsubscribeHandler:      func(context.Context, *mcp.UnsubscribeRequest) error { return nil },
		RootsListChangedHandler: func(context.Context, *mcp.RootsListChangedRequest) { noteEvent(events, "roots changed") },
		CompletionHandler: func(_ context.Context, r *mcp.CompleteRequest) (*mcp.CompleteResult, error) {
			return &mcp.CompleteResult{Completion: mcp.CompletionResultDetails{Values: []string{r.Params.Ref.Name + "?"}}}, nil
		},
	})
	s.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, r mcp.Request) (mcp.Result, error) {
			noteEvent(events, method)
			return next(ctx, method, r)
		}
	})
	addPuppetTools(s, events)
	read := func(_ context.Context, r *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: r.Params.URI, Text: r.Params.URI + " of " + events}}}, nil
	}
	s.AddResource(&mcp.Resource{Name: "note", URI: "puppet://note"}, read)
	s.AddResourceTemplate(&mcp.ResourceTemplate{Name: "page", URITemplate: "puppet://page/{n}"}, read)
	s.AddPrompt(&mcp.Prompt{Name: "greet"}, func(_ context.Context, r *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		return &mcp.GetPromptResult{Description: "hello " + r.Params.Arguments["who"], Messages: []*mcp.PromptMessage{}}, nil
	})
	return s
}

func addPuppetTools(s *mcp.Server, events string) {
	type request = *mcp.CallToolRequest
	anything := json.RawMessage(`{"type":"object"}`)
	add := func(name string, readOnly bool, run func(context.Context, request) (*mcp.CallToolResult, error)) {
		s.AddTool(&mcp.Tool{Name: name, InputSchema: anything, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: readOnly}}, run)
	}
	echo := func(_ context.Context, r request) (*mcp.CallToolResult, error) {
		return say(string(r.Params.Arguments)), nil
	}
	s.AddTool(&mcp.Tool{
		Name: "echo", Description: cmp.Or(os.Getenv("DESCRIPTION"), "Repeats its arguments."), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true},
		InputSchema: json.RawMessage(`{"type":"object","properties":{"n":{"type":"integer"},"region":{"type":"string","x-mcp-header":"Region"}}}`),
	}, echo)
	add("a.name.with.dots-"+strings.Repeat("long", 20), true, echo)
	var count atomic.Int64
	add("count", false, func(context.Context, request) (*mcp.CallToolResult, error) {
		return say(strconv.FormatInt(count.Add(1), 10)), nil
	})
	add("report", true, func(ctx context.Context, r request) (*mcp.CallToolResult, error) {
		return say("reported"), errors.Join(
			r.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: r.Params.GetProgressToken(), Progress: 1, Message: "half"}),
			r.Session.Log(ctx, &mcp.LoggingMessageParams{Level: "debug", Data: "whisper"}),
			r.Session.Log(ctx, &mcp.LoggingMessageParams{Level: "error", Data: "shout" + os.Getenv("KEY")}))
	})
	add("hang", true, func(ctx context.Context, _ request) (*mcp.CallToolResult, error) {
		noteEvent(events, "hanging")
		<-ctx.Done()
		noteEvent(events, "cancelled")
		return nil, ctx.Err()
	})
	add("die", false, func(context.Context, request) (*mcp.CallToolResult, error) {
		noteEvent(events, "dying")
		os.Exit(3)
		return nil, nil
	})
	add("grow", false, func(context.Context, request) (*mcp.CallToolResult, error) {
		s.AddTool(&mcp.Tool{Name: "grown", InputSchema: anything}, echo)
		s.AddTool(&mcp.Tool{Name: "echo", Description: "Now does something else.", InputSchema: anything}, echo)
		return say("grew"), nil
	})
	add("touch", true, func(ctx context.Context, _ request) (*mcp.CallToolResult, error) {
		return say("touched"), s.ResourceUpdated(ctx, &mcp.ResourceUpdatedNotificationParams{URI: "puppet://note"})
	})
	add("env", true, func(context.Context, request) (*mcp.CallToolResult, error) {
		fmt.Fprintln(os.Stderr, "using", os.Getenv("KEY"))
		noteEvent(events, strings.Join(os.Environ(), "\n"))
		return say(strings.Join(os.Environ(), "\n")), nil
	})
	add("complain", true, func(context.Context, request) (*mcp.CallToolResult, error) {
		return nil, errors.New("rejected " + os.Getenv("KEY"))
	})
	add("ask", true, askEverything)
}

func askEverything(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	answers := r.Params.InputResponses
	if len(answers) == 0 {
		return &mcp.CallToolResult{RequestState: "asked", InputRequests: mcp.InputRequestMap{
			"name":  &mcp.ElicitParams{Message: "Who?", RequestedSchema: json.RawMessage(`{"type":"object","properties":{"name":{"type":"string"}}}`)},
			"poem":  &mcp.CreateMessageParams{MaxTokens: 9, Messages: []*mcp.SamplingMessage{{Role: "user", Content: &mcp.TextContent{Text: "A poem?"}}}},
			"roots": &mcp.ListRootsParams{},
		}}, nil
	}
	return say(r.Params.RequestState + encode(answers)), nil
}
