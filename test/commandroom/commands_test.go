package commandroom_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/internal/commandroom"
	"rea/internal/testenv"
	"rea/test/mcptest"
)

// withInvoices returns a user who has approved 30, and the token that sent them.
func withInvoices(t *testing.T) (*user, string) {
	u := newUser(t)
	u.serve(testenv.Caps{})
	var activities []commandroom.Activity
	for n := range 30 {
		activities = append(activities, batch(n)...)
	}
	token := u.pair()
	u.send(token, activities...)
	return u, token
}

func TestCommands(t *testing.T) {
	u, token := withInvoices(t)
	for _, step := range []struct {
		status     int
		args, want string
	}{
		{0, "status", "running on port|60, from|30 days|Test|billing.example"},
		{1, "serve", "another rea already receives"},
		{0, "search approve 17", `click  Approve\x1b[2J  Invoice 17  https://billing.example/invoices/17`},
		{0, "search invoice", "newest 20 of 60"},
		{0, "recent", "newest 50 of 60"},
		{1, "search invoice --from yesterday", "not a date|2026-03-31"},
		{1, "search invoice -n 0", "limit must be"},
		{0, "patterns", "30 times|/invoices/*"},
		{0, "analyze --days 3", `last 3 days|"count":30`},
		{1, "analyze --days 0", "days must be"},
		{0, "export all.json", "Exported 60 records"},
		{1, "export all.json", "--overwrite"},
		{2, "export rea.db --overwrite", "rea's database"},
		{1, "install .", "holds other files"},
		{0, "install", "pairing code"},
		{2, "retention 0", "from 1 to 3650"},
		{0, "retention 7", "kept for 7 days"},
		{2, "delete", "--all"},
		{2, "delete invoice --all", "--all"},
		{2, "delete invoice --app=", "--app is empty"},
		{0, "delete approve --dry-run", "Would delete 30"},
		{0, "delete approve", "Deleted 30"},
		{0, "delete --all", "Deleted 30"},
		{0, "recent", "nothing is recorded"},
		{1, "unpair 2", "no paired browser"},
		{0, "unpair 1", "Unpaired"},
	} {
		contains(t, u.run(step.status, strings.Fields(step.args)...), strings.Split(step.want, "|")...)
	}
	contains(t, string(must(os.ReadFile(filepath.Join(u.home, "all.json")))), `"version":1`, `"title":"Invoice 29"`)
	if status := u.send(token, batch(99)...); status != http.StatusUnauthorized {
		t.Errorf("an unpaired sender got status %d", status)
	}
}

func (u *user) host(options *mcp.ClientOptions, args ...string) *mcptest.Client {
	return mcptest.Connect(u.t, options, &mcp.CommandTransport{Command: u.command(testenv.Caps{}, append([]string{"host"}, args...)...)})
}

// reads returns the answer to each way of reading activity.
func reads(ctx context.Context, c *mcptest.Client) (answers []string) {
	note := func(result any, err error) {
		answers = append(answers, fmt.Sprint(string(must(json.Marshal(result))), err))
	}
	note(c.CallTool(ctx, &mcp.CallToolParams{Name: "rea_search_command_room", Arguments: mcptest.Args{"query": "invoice"}}))
	note(c.ReadResource(ctx, &mcp.ReadResourceParams{URI: "rea://command-room/recent"}))
	note(c.ReadResource(ctx, &mcp.ReadResourceParams{URI: "rea://command-room/patterns"}))
	note(c.GetPrompt(ctx, &mcp.GetPromptParams{Name: "rea_automation_analysis"}))
	return answers
}

func TestReadingThroughTheHostAsksFirst(t *testing.T) {
	u, _ := withInvoices(t)
	for _, answer := range reads(t.Context(), u.host(nil)) {
		if contains(t, answer, "needs consent"); strings.Contains(answer, "billing.example") {
			t.Errorf("without consent: %s", answer)
		}
	}
	var asked atomic.Int32
	agreeing := &mcp.ClientOptions{ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		asked.Add(1)
		return &mcp.ElicitResult{Action: "accept", Content: map[string]any{}}, nil
	}}
	for _, answer := range reads(t.Context(), u.host(agreeing)) {
		contains(t, answer, "billing.example")
	}
	if asked.Load() != 4 {
		t.Errorf("the user was asked %d times", asked.Load())
	}

	c := u.host(nil, "--allow", "rea-command-room")
	found := mcptest.Get[commandroom.Found](c, "rea_search_command_room", mcptest.Args{"query": "approve", "app": "billing.example", "dateFrom": "2020-01-01", "dateTo": "2999-01-01"})
	if len(found.Activities) != 20 || found.Total != 30 || found.Activities[0].Title != "Invoice 29" {
		t.Errorf("%+v", found)
	}
	if found := mcptest.Get[commandroom.Found](c, "rea_search_command_room", mcptest.Args{"query": "approve", "app": "Billing", "dateFrom": nil}); found.Total != 30 {
		t.Errorf("%+v", found)
	}
	recent := must(c.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "rea://command-room/recent"}))
	if n := strings.Count(recent.Contents[0].Text, `"id"`); n != 50 {
		t.Errorf("recent has %d records", n)
	}
	_, err := c.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "rea_automation_analysis", Arguments: map[string]string{"days": "a week"}})
	contains(t, fmt.Sprint(err), "not a number of days")
}
