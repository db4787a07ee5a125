// Package offer declares the tools, resources and prompts of a host's extension
// from Go types, with the schemas and errors that rea's analysis tools have.
package offer

import (
	"bytes"
	"context"
	stdjson "encoding/json"
	"net/url"
	"reflect"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/internal/rpccode"
	"rea/internal/tool"
	"rea/internal/tool/schema"
	"rea/internal/version"
)

// NewServer returns a server that offers nothing yet.
func NewServer(name string) *mcp.Server {
	return mcp.NewServer(&mcp.Implementation{Name: name, Version: version.Number}, nil)
}

// Spec describes a tool. Unless it is Destructive, or its extension calls it sensitive, the host allows it by default.
type Spec struct {
	Name, Description                string
	ReadOnly, Destructive, OpenWorld bool
	// Shown, if set, gives the input schema of a tool that takes more than it shows. Its extension must call it lenient.
	Shown reflect.Type
}

// Failure is the text of a tool's error, and the data of a resource's or a prompt's.
type Failure struct {
	Error *tool.Error `json:"error"`
}

// Tool adds a tool, whose arguments are checked and given their defaults before run gets them.
func Tool[In, Out any](server *mcp.Server, spec Spec, run func(context.Context, In) (Out, error)) {
	input := schema.Of(reflect.TypeFor[In]())
	shown := input
	if spec.Shown != nil {
		shown = schema.Of(spec.Shown)
	}
	server.AddTool(&mcp.Tool{
		Name: spec.Name, Description: spec.Description,
		InputSchema:  stdjson.RawMessage(shown.Input(false)),
		OutputSchema: stdjson.RawMessage(schema.Of(reflect.TypeFor[Out]()).Output()),
		Annotations:  &mcp.ToolAnnotations{ReadOnlyHint: spec.ReadOnly, DestructiveHint: &spec.Destructive, OpenWorldHint: &spec.OpenWorld},
	}, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		ctx, stop := withProgress(ctx, request)
		defer stop()
		text, failure := encode(func() (out Out, err error) {
			in, err := decode[In](spec.Name, input, jsontext.Value(request.Params.Arguments))
			if err != nil {
				return out, err
			}
			return run(ctx, in)
		})
		if failure != nil {
			text, err := tool.Marshal(Failure{failure})
			return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: string(text)}}}, err
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(text)}}, StructuredContent: stdjson.RawMessage(text)}, nil
	})
}

func decode[In any](name string, input *schema.Schema, arguments jsontext.Value) (in In, err error) {
	const remedy = "Correct the arguments to match the tool's input schema."
	if arguments = bytes.TrimSpace(arguments); len(arguments) == 0 || string(arguments) == "null" {
		arguments = jsontext.Value("{}")
	} else if !arguments.IsValid() {
		return in, tool.Errorf(tool.InvalidRequest, remedy, "%s: the arguments are not valid JSON", name)
	}
	arguments, issues := input.Check(arguments)
	if len(issues) > 0 {
		messages := make([]string, len(issues))
		for i, issue := range issues {
			messages[i] = issue.Message
		}
		return in, tool.Errorf(tool.InvalidRequest, remedy, "%s: %s", name, strings.Join(messages, "; ")).With(&tool.ArgumentDetails{Operation: name, Issues: issues})
	}
	if err := json.Unmarshal(arguments, &in); err != nil {
		return in, tool.Errorf(tool.InvalidRequest, remedy, "%s: %.300v", name, err)
	}
	return in, nil
}

// attempt turns a panic into an error, since an extension shares the host's process.
func attempt[Out any](work func() (Out, error)) (out Out, failure *tool.Error) {
	defer func() {
		if cause := recover(); cause != nil {
			failure = tool.Errorf(tool.ExecutionFailure, "This is a fault in rea; other calls still work.", "the call failed unexpectedly: %v", cause)
		}
	}()
	out, err := work()
	if err != nil {
		return out, tool.AsError(err)
	}
	return out, nil
}

func encode[Out any](work func() (Out, error)) (jsontext.Value, *tool.Error) {
	return attempt(func() (jsontext.Value, error) {
		out, err := work()
		if err != nil {
			return nil, err
		}
		return tool.Marshal(out)
	})
}

func protocolError(failure *tool.Error) error {
	code := int64(rpccode.Server)
	if failure.Code == tool.InvalidRequest {
		code = rpccode.InvalidParams
	}
	data, _ := tool.Marshal(Failure{failure}) // the message says it all
	return &jsonrpc.Error{Code: code, Message: failure.Message + ". " + failure.Remediation.Action, Data: stdjson.RawMessage(data)}
}

// Resource adds a JSON resource. If uri ends in {id} it is a template, and read gets what stands there.
func Resource[Out any](server *mcp.Server, uri, name, description string, read func(ctx context.Context, id string) (Out, error)) {
	const mime = "application/json"
	lead, isTemplate := strings.CutSuffix(uri, "{id}")
	handler := func(ctx context.Context, request *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		id := strings.TrimPrefix(request.Params.URI, lead)
		if unescaped, err := url.PathUnescape(id); err == nil {
			id = unescaped
		}
		text, failure := encode(func() (Out, error) { return read(ctx, id) })
		if failure != nil {
			return nil, protocolError(failure)
		}
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: request.Params.URI, MIMEType: mime, Text: string(text)}}}, nil
	}
	if isTemplate {
		server.AddResourceTemplate(&mcp.ResourceTemplate{URITemplate: uri, Name: name, Description: description, MIMEType: mime}, handler)
	} else {
		server.AddResource(&mcp.Resource{URI: uri, Name: name, Description: description, MIMEType: mime}, handler)
	}
}

// Prompt adds a prompt of one message from the user.
func Prompt(server *mcp.Server, prompt *mcp.Prompt, write func(ctx context.Context, arguments map[string]string) (string, error)) {
	server.AddPrompt(prompt, func(ctx context.Context, request *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		text, failure := attempt(func() (string, error) {
			for _, argument := range prompt.Arguments {
				if argument.Required && strings.TrimSpace(request.Params.Arguments[argument.Name]) == "" {
					return "", tool.BadArgument(argument.Name, argument.Description, "%s needs the argument %s", prompt.Name, argument.Name)
				}
			}
			return write(ctx, request.Params.Arguments)
		})
		if failure != nil {
			return nil, protocolError(failure)
		}
		return &mcp.GetPromptResult{Description: prompt.Description, Messages: []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: text}}}}, nil
	})
}

type progressKey struct{}

// Progress tells the caller of the running tool about a step. Unlike [tool.Report] it drops none.
func Progress(ctx context.Context, message string) {
	if send, ok := ctx.Value(progressKey{}).(func(string)); ok {
		send(message)
	}
}

func withProgress(ctx context.Context, request *mcp.CallToolRequest) (_ context.Context, stop func()) {
	var mu sync.Mutex
	token, count := request.Params.GetProgressToken(), 0.0
	send := func(message string) {
		mu.Lock()
		defer mu.Unlock()
		if count++; token != nil { // a client that has gone learns nothing either way
			_ = request.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: count, Message: message})
		}
	}
	return context.WithValue(ctx, progressKey{}, send), func() {
		mu.Lock()
		defer mu.Unlock()
		token = nil
	}
}
