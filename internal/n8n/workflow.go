package n8n

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/bridge/wire"
	"rea/internal/host/rpc"
	"rea/internal/tool"
)

// Workflow is a workflow as lists show it. Its nodes' parameters are left out, since they may hold credentials.
type Workflow struct {
	ID          string    `json:"workflowId"`
	Name        string    `json:"name"`
	Active      bool      `json:"active"`
	Tags        []string  `json:"tags"`
	UpdatedAt   string    `json:"updatedAt"`
	Webhooks    []Webhook `json:"webhooks"`
	Triggerable bool      `json:"triggerable"`
	Reason      string    `json:"reason,omitzero" doc:"Why it cannot be triggered."`
}

// Webhook is a Webhook node.
type Webhook struct {
	Node           string `json:"node"`
	Method         string `json:"method"`
	Path           string `json:"path" doc:"A part that begins with a colon is filled from the parameter of that name."`
	Authentication string `json:"authentication"`
}

// Workflows is the resource rea://workflows.
type Workflows struct {
	Workflows []Workflow `json:"workflows,omitzero"`
	// Unavailable stands in place of the list when no instance is configured.
	Unavailable *tool.Error `json:"unavailable,omitzero"`
}

// Detail is the resource rea://workflows/{id}.
type Detail struct {
	Workflow    `json:",embed"`
	Description string      `json:"description,omitzero"`
	Nodes       []Node      `json:"nodes"`
	Executions  []Execution `json:"executions" doc:"The latest, whoever started them."`
	Limitations []string    `json:"limitations"`
}

// Node is a step of a workflow.
type Node struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	Disabled bool   `json:"disabled,omitzero"`
}

// storedWorkflow is a workflow as the API gives it.
type storedWorkflow struct {
	ID          id           `json:"id"`
	Name        string       `json:"name"`
	Description string       `json:"description"`
	Active      bool         `json:"active"`
	Archived    bool         `json:"isArchived"`
	UpdatedAt   string       `json:"updatedAt"`
	Draft       []storedNode `json:"nodes"`
	Published   *struct {
		Nodes []storedNode `json:"nodes"`
	} `json:"activeVersion"`
	Tags []struct {
		Name string `json:"name"`
	} `json:"tags"`
}

type storedNode struct {
	Node       `json:",embed"`
	WebhookID  string         `json:"webhookId"`
	Parameters jsontext.Value `json:"parameters"`
}

// nodes returns those that a webhook would run: from n8n 2, the published ones rather than the draft's.
func (w *storedWorkflow) nodes() []storedNode {
	if w.Published != nil {
		return w.Published.Nodes
	}
	return w.Draft
}

func (w *storedWorkflow) webhooks() (all []Webhook) {
	for _, node := range w.nodes() {
		if node.Type != "n8n-nodes-base.webhook" || node.Disabled {
			continue
		}
		path := strings.Trim(strings.TrimSpace(rpc.Text(node.Parameters, "path")), "/")
		if path == "" || strings.Contains("/"+path, "/:") && path[0] != '=' {
			path = strings.Trim(node.WebhookID+"/"+path, "/")
		}
		all = append(all, Webhook{node.Name, methodOf(node.Parameters), path, cmp.Or(rpc.Text(node.Parameters, "authentication"), "none")})
	}
	return all
}

// methodOf prefers, of several methods, one that carries the parameters as JSON.
func methodOf(parameters []byte) string {
	var methods []string
	for method := range wire.Elements(rpc.Get(parameters, "httpMethod")) {
		methods = append(methods, wire.Text(method))
	}
	switch {
	case slices.Contains(methods, http.MethodPost), methods == nil && rpc.True(parameters, "multipleMethods"):
		return http.MethodPost
	case methods != nil:
		return methods[0]
	}
	return cmp.Or(rpc.Text(parameters, "httpMethod"), http.MethodGet)
}

// obstacle says why the workflow cannot be triggered, if it cannot.
func (w *storedWorkflow) obstacle() (reason, remedy string) {
	switch none := w.webhooks() == nil; {
	case w.Archived:
		return "is archived, and so inactive", "Restore it in n8n, and publish it."
	case none && !w.Active:
		return "is inactive, and has no webhook", "In n8n, add a Webhook node as its trigger, and publish (activate) it."
	case none:
		return "has no webhook", "In n8n, add or enable a Webhook node as its trigger, and publish it again. The API has no other way to start a workflow."
	case !w.Active:
		return "is inactive", "Publish (activate) it in n8n."
	}
	return "", ""
}

func (w *storedWorkflow) summary() Workflow {
	s := Workflow{ID: string(w.ID), Name: w.Name, Active: w.Active, UpdatedAt: w.UpdatedAt, Webhooks: w.webhooks(), Triggerable: true}
	for _, tag := range w.Tags {
		s.Tags = append(s.Tags, tag.Name)
	}
	if reason, _ := w.obstacle(); reason != "" {
		s.Triggerable, s.Reason = false, "it "+reason
	}
	return s
}

func (c *client) workflows(ctx context.Context, _ string) (all Workflows, err error) {
	all.Workflows = []Workflow{}
	seen := map[id]bool{} // pages go by offset, so an edit meanwhile can show one twice
	err = each(ctx, c, "/workflows", url.Values{"limit": {"100"}}, func(w storedWorkflow) bool {
		if !seen[w.ID] {
			all.Workflows, seen[w.ID] = append(all.Workflows, w.summary()), true
		}
		return true
	})
	return all, err
}

func (c *client) workflow(ctx context.Context, workflowID string) (*storedWorkflow, error) {
	if err := checkID("workflowId", workflowID); err != nil {
		return nil, err
	}
	w := new(storedWorkflow)
	err := c.get(ctx, "/workflows/"+workflowID, nil, w)
	if errors.Is(err, errNotFound) {
		return nil, tool.BadArgument("workflowId", "`rea workflows list`, or the resource rea://workflows, gives the ids.", "there is no workflow %s at %s", workflowID, c.api)
	} else if err == nil && string(w.ID) != workflowID {
		return nil, tool.Errorf(tool.UnreadableOutput, checkURL, "%s did not answer with the workflow %s", c.api, workflowID)
	}
	return w, err
}

func (c *client) detail(ctx context.Context, workflowID string) (d Detail, err error) {
	w, err := c.workflow(ctx, workflowID)
	if err != nil {
		return d, err
	}
	d.Workflow, d.Description = w.summary(), w.Description
	for _, node := range w.nodes() {
		d.Nodes = append(d.Nodes, node.Node)
	}
	if d.Executions, err = c.recent(ctx, workflowID); err != nil {
		d.Limitations = []string{"Its executions are unknown: " + err.Error() + "."}
	}
	return d, nil
}
