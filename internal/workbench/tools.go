package workbench

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/catalog/define"
	"rea/internal/host"
	"rea/internal/host/rpc"
	"rea/internal/tool"
)

// callTool runs a tool of the catalog on the shared session, and any other through the host.
func (b *Workbench) callTool(r *http.Request) (any, error) {
	name := r.PathValue("name")
	arguments, err := readBody(r)
	if err != nil {
		return nil, err
	}
	if b.catalog.Find(name) == nil {
		return b.callHosted(r.Context(), name, arguments)
	}
	b.awaitOpen(r.Context())
	reply, err := b.invoke(r.Context(), define.Request{Tool: name, Arguments: arguments, Transient: r.URL.Query().Get("retain") == "false"})
	if err != nil {
		return nil, err
	}
	return reply.JSON, nil
}

type progress struct {
	Tool    string `json:"tool"`
	Message string `json:"message"`
}

func (b *Workbench) invoke(ctx context.Context, request define.Request) (*define.Reply, error) {
	ctx, stop := tool.WithProgress(ctx, func(message string) { b.events.send("progress", byPage, progress{request.Tool, message}) })
	defer stop()
	request.Client.Name = "workbench"
	return b.catalog.Invoke(ctx, b.session, request)
}

// callHosted returns a tool's structured content or, if it has none, its whole result.
func (b *Workbench) callHosted(ctx context.Context, name string, arguments []byte) (jsontext.Value, error) {
	if !strings.HasPrefix(name, "rea_") && !strings.Contains(name, "__") && !strings.Contains(name, ".") { // no server need start to say so
		return nil, unknownTool(name)
	}
	result, err := b.hosted.Call(ctx, name, arguments)
	if refusal, ok := errors.AsType[*rpc.Error](err); ok && strings.HasPrefix(refusal.Message, "Unknown tool") {
		return nil, unknownTool(name)
	} else if err != nil {
		return nil, err
	}
	if result.IsError {
		var texts []string
		for _, part := range tool.Elements(rpc.Get(result.JSON, "content")) {
			texts = append(texts, rpc.Text(part, "text"))
		}
		text := strings.Join(texts, "\n")
		return nil, failureOf([]byte(text), text)
	}
	if structured := rpc.Get(result.JSON, "structuredContent"); structured != nil {
		return structured, nil
	}
	return result.JSON, nil
}

func unknownTool(name string) error {
	return notFound("GET /api/tools gives the names.", "there is no tool called %.80q", name)
}

// failureOf reads what the host reports: one of rea's typed errors if data holds one, or else any text.
func failureOf(data []byte, text string) error {
	var typed struct {
		Error tool.Error `json:"error"`
	}
	if json.Unmarshal(data, &typed) == nil && typed.Error.Code != "" && typed.Error.Message != "" {
		return &typed.Error
	}
	message, remedy, _ := strings.Cut(text, "\n")
	code := tool.ExecutionFailure
	switch {
	case strings.Contains(message, " was not called: "), strings.Contains(message, " was not read: "):
		code = tool.AccessDenied
	case strings.HasPrefix(text, "Invalid arguments"), strings.HasPrefix(text, "The arguments are not"):
		code = tool.InvalidRequest
	}
	return tool.Errorf(code, remedy, "%s", message)
}

type listedTool struct {
	Name        string         `json:"name"`
	Server      string         `json:"server"`
	Description string         `json:"description"`
	InputSchema jsontext.Value `json:"inputSchema,omitzero"`
}

// listTools starts the host's servers, and names each tool as /api/tools takes it.
func (b *Workbench) listTools(r *http.Request) (any, error) {
	var list struct {
		Tools []listedTool `json:"tools"`
	}
	for _, t := range b.hosted.Tools(r.Context()) {
		list.Tools = append(list.Tools, listedTool{strings.TrimPrefix(t.Name, "rea__"), t.Server, t.Description, t.InputSchema})
	}
	return list, nil
}

func (b *Workbench) readResource(r *http.Request) (any, error) {
	result, err := b.hosted.Handle(r.Context(), host.Request{Method: "resources/read", Params: rpc.Object("{}").AddText("uri", r.URL.Query().Get("uri"))})
	if refusal, ok := errors.AsType[*rpc.Error](err); ok {
		return nil, failureOf(refusal.Data, refusal.Message)
	}
	return jsontext.Value(result.JSON), err
}

func (b *Workbench) listServers(*http.Request) (any, error) {
	return struct {
		Servers []host.Health `json:"servers"`
	}{b.options.Host.Health()}, nil
}
