package n8n

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/bridge/wire"
	"rea/internal/host/rpc"
	"rea/internal/tool"
)

const maxRecent = 10

// Execution is one run of a workflow.
type Execution struct {
	ID         string           `json:"executionId"`
	WorkflowID string           `json:"workflowId"`
	Status     string           `json:"status" doc:"new, running, waiting, success, error, crashed, canceled or unknown."`
	Done       bool             `json:"done"`
	Mode       string           `json:"mode"`
	StartedAt  string           `json:"startedAt,omitzero"`
	StoppedAt  string           `json:"stoppedAt,omitzero"`
	LastNode   string           `json:"lastNode,omitzero"`
	Output     []jsontext.Value `json:"output,omitzero" doc:"The items that the last node gave, once it has succeeded."`
	NextOffset *int             `json:"nextOffset,omitzero" doc:"Pass it as offset for more of the output."`
	Error      string           `json:"error,omitzero"`
}

// storedExecution is an execution as the API gives it.
type storedExecution struct {
	ID         id             `json:"id"`
	WorkflowID id             `json:"workflowId"`
	Status     string         `json:"status"`
	Finished   bool           `json:"finished"`
	Mode       string         `json:"mode"`
	RetryOf    id             `json:"retryOf"`
	StartedAt  string         `json:"startedAt"`
	StoppedAt  string         `json:"stoppedAt"`
	Data       jsontext.Value `json:"data"`
	TooLarge   bool           `json:"dataTooLargeToDisplay"`
}

// number orders executions. It is 0 for an id that is not a number.
func (i id) number() uint64 {
	n, _ := strconv.ParseUint(string(i), 10, 64)
	return n
}

func (e *storedExecution) summary() Execution {
	status := cmp.Or(e.Status, "unknown")
	if e.Status == "" && e.Finished { // early versions give no status
		status = "success"
	}
	done := slices.Contains([]string{"success", "error", "crashed", "canceled"}, status) || status == "unknown" && e.StoppedAt != ""
	return Execution{ID: string(e.ID), WorkflowID: string(e.WorkflowID), Status: status, Done: done, Mode: e.Mode, StartedAt: e.StartedAt, StoppedAt: e.StoppedAt}
}

func (c *client) execution(ctx context.Context, executionID id) (*storedExecution, error) {
	if err := checkID("executionId", string(executionID)); err != nil {
		return nil, err
	}
	e := new(storedExecution)
	err := c.get(ctx, "/executions/"+string(executionID), url.Values{"includeData": {"true"}}, e)
	if err == nil && e.ID != executionID {
		return nil, tool.Errorf(tool.UnreadableOutput, checkURL, "%s did not answer with the execution %s", c.api, executionID)
	}
	return e, err
}

// describe reads an execution's result, from the item at offset on.
func (c *client) describe(e *storedExecution, offset int) (_ *Execution, limitations []string) {
	_, _ = c.webhookSecret(string(e.WorkflowID)) // a node may pass the request's headers on
	data, _ := c.known.Bytes(e.Data)
	out, result := e.summary(), rpc.Get(data, "resultData")
	out.LastNode = rpc.Text(result, "lastNodeExecuted")
	out.Error = tool.Shorten(strings.TrimSpace(rpc.Text(result, "error", "message")+"\n"+rpc.Text(result, "error", "description")), 2000)
	if out.Status != "success" {
		return &out, nil
	}
	var last []byte
	for last = range wire.Elements(rpc.Get(result, "runData", out.LastNode)) {
	}
	switch {
	case e.TooLarge:
		return &out, []string{"The output is unknown: the execution is larger than n8n is set to show."}
	case last == nil:
		return &out, []string{"The output is unknown: n8n has kept none of the execution's data."}
	case rpc.True(data, "redactionInfo", "isRedacted"):
		return &out, []string{"The output is unknown: the workflow is set to redact its data."}
	}
	items, files := []jsontext.Value{}, false
	for branch := range wire.Elements(rpc.Get(last, "data", "main")) {
		for item := range wire.Elements(branch) {
			if value := rpc.Get(item, "json"); value != nil {
				items, files = append(items, value), files || len(rpc.Get(item, "binary")) > len("{}")
			}
		}
	}
	page := tool.PageOf(tool.Paging{Offset: offset}, items)
	if out.Output, out.NextOffset = page.Items, page.NextOffset; page.NextOffset != nil {
		limitations = append(limitations, fmt.Sprintf("The output has %d items; ask for the status with offset %d for more.", page.Total, *page.NextOffset))
	}
	if files {
		limitations = append(limitations, "The output also has binary data, which is left out.")
	}
	return &out, limitations
}

// executions returns up to limit of a workflow's that are newer than after, the newest first.
func (c *client) executions(ctx context.Context, workflowID string, after uint64, limit int) ([]storedExecution, error) {
	found := map[id]storedExecution{}
	// The plain list leaves out those that are running, and in some versions those that wait.
	// It comes last, so that one which ends meanwhile is not missed.
	for _, status := range [...]string{"running", "waiting", ""} {
		query, count := url.Values{"workflowId": {workflowID}, "limit": {strconv.Itoa(min(limit, 250))}}, 0
		if status != "" {
			query.Set("status", status)
		}
		err := each(ctx, c, "/executions", query, func(e storedExecution) bool {
			if n := e.ID.number(); n != 0 && n <= after {
				return false
			}
			found[e.ID], count = e, count+1
			return count < limit
		})
		if err != nil && (status == "" || tool.AsError(err).Code != tool.InvalidRequest) { // older versions know fewer filters
			return nil, err
		}
		c.blind = c.blind || err != nil
	}
	all := slices.SortedFunc(maps.Values(found), func(a, b storedExecution) int {
		return cmp.Or(cmp.Compare(b.ID.number(), a.ID.number()), cmp.Compare(b.StartedAt, a.StartedAt), cmp.Compare(b.ID, a.ID))
	})
	return all[:min(limit, len(all))], nil
}

func (c *client) recent(ctx context.Context, workflowID string) (all []Execution, err error) {
	stored, err := c.executions(ctx, workflowID, 0, maxRecent)
	for _, e := range stored {
		all = append(all, e.summary())
	}
	return all, err
}

// StatusArguments are those of rea_get_workflow_status.
type StatusArguments struct {
	ExecutionID string `json:"executionId,omitzero" doc:"The execution to read."`
	RequestID   string `json:"requestId,omitzero" doc:"What rea_trigger_workflow returned: read the execution that this request started."`
	WorkflowID  string `json:"workflowId,omitzero" doc:"Alone: list this workflow's latest executions, whoever started them."`
	WaitSeconds int    `json:"waitSeconds,omitzero" min:"0" max:"3600" doc:"How long to wait for the execution to end."`
	Offset      int    `json:"offset,omitzero" min:"0" doc:"Index of the first item of the output."`
}

// Status is what is known of an execution.
type Status struct {
	WorkflowID  string      `json:"workflowId"`
	RequestID   string      `json:"requestId,omitzero" doc:"Pass it to rea_get_workflow_status."`
	Response    *Response   `json:"response,omitzero" doc:"The webhook's reply to a trigger."`
	Execution   *Execution  `json:"execution" doc:"Null when it cannot be told which execution is meant; limitations then says why."`
	Recent      []Execution `json:"recent,omitzero"`
	Limitations []string    `json:"limitations"`
}

func (c *client) status(ctx context.Context, in StatusArguments) (s Status, err error) {
	until := deadline(in.WaitSeconds)
	switch {
	case in.ExecutionID != "":
		e, err := c.await(ctx, id(in.ExecutionID), until)
		if errors.Is(err, errNotFound) {
			return s, tool.BadArgument("executionId", "n8n prunes old executions, and a workflow can be set to save none. Give workflowId alone for the latest.", "n8n has no execution %s", in.ExecutionID)
		} else if err != nil {
			return s, err
		}
		s.WorkflowID = string(e.WorkflowID)
		s.Execution, s.Limitations = c.describe(e, in.Offset)
	case in.RequestID != "":
		r, ok := parseRequest(in.RequestID)
		if !ok {
			return s, tool.BadArgument("requestId", "Pass the requestId that the trigger returned.", "%.200q is not a requestId", in.RequestID)
		} else if s, err = c.follow(ctx, r, until, in.Offset); err != nil {
			return s, err
		}
	case in.WorkflowID != "":
		if _, err := c.workflow(ctx, in.WorkflowID); err != nil {
			return s, err
		}
		recent, err := c.recent(ctx, in.WorkflowID)
		return Status{WorkflowID: in.WorkflowID, Recent: append([]Execution{}, recent...),
			Limitations: []string{"These are the latest executions, whoever started them. To read one, give its executionId, or a trigger's requestId."}}, err
	default:
		return s, tool.BadArgument("executionId", "Give executionId, requestId or workflowId.", "nothing says which execution is meant")
	}
	if in.WorkflowID != "" && in.WorkflowID != s.WorkflowID {
		return Status{}, tool.BadArgument("workflowId", "Leave workflowId out.", "that execution is of the workflow %s, not of %.80q", s.WorkflowID, in.WorkflowID)
	}
	return s, nil
}
