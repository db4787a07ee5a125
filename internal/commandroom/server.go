package commandroom

import (
	"context"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/internal/host"
	"rea/internal/host/offer"
	"rea/internal/tool"
)

const (
	searchTool     = "rea_search_command_room"
	analysisPrompt = "rea_automation_analysis"
	resourceBase   = "rea://command-room/"
)

type searchArguments struct {
	Filter
	Limit int `json:"limit,omitzero" min:"1" max:"1000" default:"20" doc:"Most records to return."`
}

// Extension offers the Command Room through the host. All of it asks for consent by default.
func Extension() host.Extension {
	return host.Extension{
		Name: serviceName, Sensitive: []string{searchTool, analysisPrompt, resourceBase},
		Private: true, // what was searched for would outlive the records that it found
		New:     func(s *host.Session) *mcp.Server { return New(s.Host().Store()).server() },
	}
}

func (r *Room) server() *mcp.Server {
	server := offer.NewServer(serviceName)
	offer.Tool(server, offer.Spec{
		Name: searchTool, ReadOnly: true,
		Description: "Search the user's own browser activity on the sites that they chose to record: visits, clicks, edits and submitted forms, newest first. Typed text and URL queries are never recorded.",
	}, func(ctx context.Context, in searchArguments) (Found, error) {
		return r.Search(ctx, in.Filter, in.Limit)
	})
	offer.Resource(server, resourceBase+"recent", "command-room-recent", "The last 50 records of the user's browser activity, newest first.",
		func(ctx context.Context, _ string) (Found, error) { return r.Search(ctx, Filter{}, RecentLimit) })
	offer.Resource(server, resourceBase+"patterns", "command-room-patterns", "Sequences of actions that the user has repeated in the browser.",
		func(ctx context.Context, _ string) (Patterns, error) { return r.Patterns(ctx, 0) })
	offer.Prompt(server, &mcp.Prompt{
		Name: analysisPrompt, Description: "Suggest automations from the sequences that the user repeats in the browser.",
		Arguments: []*mcp.PromptArgument{{Name: "days", Description: "How many days to look back. The default is 7."}},
	}, func(ctx context.Context, arguments map[string]string) (string, error) {
		text := strings.TrimSpace(arguments["days"])
		if text == "" {
			return r.Analysis(ctx, DefaultDays)
		}
		days, err := strconv.Atoi(text)
		if err != nil {
			return "", tool.BadArgument("days", daysRemedy, "%.40q is not a number of days", text)
		}
		return r.Analysis(ctx, days)
	})
	return server
}
