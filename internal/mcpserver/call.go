package mcpserver

import (
	"context"
	stdjson "encoding/json"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/internal/catalog/define"
	"rea/internal/tool"
)

func (s *Server) call(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	name := request.Params.Name
	if err := awaitTurn(ctx, request.ID); err != nil {
		return s.failure(name, tool.AsError(err))
	}
	ctx, finish := reportProgress(ctx, request)
	reply, err := s.config.Catalog.Invoke(ctx, s.session, define.Request{Tool: name, Arguments: jsontext.Value(request.Params.Arguments), Client: s.clientOf(request), Compact: s.config.CompactReplies})
	finish(err)
	if err == nil {
		err = s.admit(name, reply)
	}
	if err != nil {
		return s.failure(name, tool.AsError(err))
	}
	result := &mcp.CallToolResult{
		Content:           []mcp.Content{&mcp.TextContent{Text: string(reply.JSON)}},
		StructuredContent: stdjson.RawMessage(reply.JSON),
	}
	for _, picture := range reply.Attachments {
		result.Content = append(result.Content, &mcp.ImageContent{MIMEType: picture.MIMEType, Data: picture.Data})
	}
	return result, nil
}

func errorText(failure *tool.Error) (jsontext.Value, error) {
	return tool.Marshal(struct {
		Error *tool.Error `json:"error"`
	}{failure})
}

func (s *Server) failure(operation string, failure *tool.Error) (*mcp.CallToolResult, error) {
	text, err := errorText(failure)
	if err == nil && quotedSize(text) > s.budget() {
		text, err = errorText(s.retainFailure(operation, failure, quotedSize(text)))
	}
	return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: string(text)}}}, err
}

func (s *Server) clientOf(request *mcp.CallToolRequest) define.Client {
	client := define.Client{ProtocolVersion: request.ProtocolVersion(), ReplyBytes: s.budget()}
	if info := request.ClientInfo(); info != nil {
		client.Name, client.Version = info.Name, info.Version
	}
	if offers := request.ClientCapabilities(); offers != nil {
		//nolint:staticcheck // Sampling and roots are deprecated, but clients still offer them.
		client.Features = define.ClientFeatures{Elicitation: offers.Elicitation != nil, Sampling: offers.Sampling != nil, Roots: offers.RootsV2 != nil}
	}
	return client
}

// reportProgress sends notifications if the client asked for them. Their number
// counts observations; there is no total, because it is not known.
func reportProgress(ctx context.Context, request *mcp.CallToolRequest) (_ context.Context, finish func(error)) {
	token := request.Params.GetProgressToken()
	if token == nil {
		return ctx, func(error) {}
	}
	count, start := 0.0, time.Now()
	send := func(message string) {
		count++
		// A client that has gone learns nothing either way.
		_ = request.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: count, Message: message})
	}
	work, stop := tool.WithProgress(ctx, send)
	tool.Report(work, "%s started", request.Params.Name)
	return work, func(err error) {
		stop()
		outcome := "finished"
		if err != nil {
			outcome = "failed"
		}
		if ctx.Err() == nil {
			message := fmt.Sprintf("%s %s after %d ms", request.Params.Name, outcome, time.Since(start).Milliseconds())
			if status := tool.Conclusion(work); status != "" {
				message += "; " + status
			}
			send(message)
		}
	}
}
