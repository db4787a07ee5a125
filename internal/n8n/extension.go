package n8n

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/internal/host"
	"rea/internal/host/offer"
)

// The names under which the host offers this package.
const (
	Server       = "rea-workflows"
	TriggerTool  = "rea_trigger_workflow"
	StatusTool   = "rea_get_workflow_status"
	WorkflowsURI = "rea://workflows"
)

// Extension offers the workflows of the instance that the environment names.
func Extension() host.Extension {
	return host.Extension{Name: Server, Sensitive: []string{TriggerTool}, New: func(*host.Session) *mcp.Server {
		server := offer.NewServer(Server)
		offer.Tool(server, offer.Spec{
			Name: TriggerTool, Destructive: true, OpenWorld: true,
			Description: "Start an active n8n workflow through its Webhook node, and wait for its result. Returns the webhook's reply, and the execution with its output if it can be told which one this request started. " +
				"Each call runs the workflow again: to follow one that has not ended, pass its requestId to " + StatusTool + ".",
		}, connected((*client).trigger))
		offer.Tool(server, offer.Spec{
			Name: StatusTool, ReadOnly: true, OpenWorld: true,
			Description: "Read the status and output of an n8n execution, by its executionId or by a trigger's requestId. With workflowId alone, list that workflow's latest executions.",
		}, connected((*client).status))
		offer.Resource(server, WorkflowsURI, "workflows", "Every n8n workflow, with its webhooks and whether it can be triggered.", listWorkflows)
		offer.Resource(server, WorkflowsURI+"/{id}", "workflow", "One n8n workflow: its nodes, webhooks and latest executions.", connected((*client).detail))
		return server
	}}
}

// listWorkflows does not fail where n8n is not used, since some clients read every resource that is listed.
func listWorkflows(ctx context.Context, _ string) (Workflows, error) {
	if base, err := baseURL("REA_N8N_URL"); err == nil && base == "" {
		return Workflows{Unavailable: noInstance()}, nil
	}
	return connected((*client).workflows)(ctx, "")
}

func connected[In, Out any](work func(*client, context.Context, In) (Out, error)) func(context.Context, In) (Out, error) {
	return func(ctx context.Context, in In) (out Out, err error) {
		c, err := connect()
		if err != nil {
			return out, err
		}
		return work(c, ctx, in)
	}
}
