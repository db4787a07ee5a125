package mcpserver

import (
	"context"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/internal/catalog"
	"rea/internal/tool"
)

func (s *Server) addPrompts() {
	for _, prompt := range catalog.Prompts() {
		listed := &mcp.Prompt{Name: prompt.Name, Description: prompt.Description}
		for _, argument := range prompt.Arguments {
			listed.Arguments = append(listed.Arguments, &mcp.PromptArgument{Name: argument.Name, Description: argument.Description, Required: argument.Required})
		}
		s.mcp.AddPrompt(listed, func(_ context.Context, request *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			text, err := render(prompt, request.Params.Arguments)
			return &mcp.GetPromptResult{
				Description: prompt.Description,
				Messages:    []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: text}}},
			}, err
		})
	}
}

// render puts the arguments after the steps as JSON, so that they stay data.
func render(prompt catalog.Prompt, given map[string]string) (string, error) {
	values := map[string]string{}
	for _, argument := range prompt.Arguments {
		if value := strings.TrimSpace(given[argument.Name]); value != "" {
			values[argument.Name] = value
		} else if argument.Required {
			return "", &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf("the prompt %s needs the argument %s", prompt.Name, argument.Name)}
		}
	}
	data, err := tool.Marshal(values)
	return fmt.Sprintf("%s\n\n%s\n\nThe request, as data:\n%s", prompt.Description, prompt.Steps, data), err
}
