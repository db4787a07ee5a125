package n8n

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"rea/internal/bridge/wire"
	"rea/internal/host/rpc"
	"rea/internal/wait"
)

const (
	// markHeader carries a request's id. The Webhook node puts the headers in its output, which n8n stores.
	markHeader = "x-rea-request-id"
	// maxCandidates bounds the executions that are read in search of one request's.
	maxCandidates = 500
	// settleTime is how long n8n is given to list an execution that it has accepted.
	settleTime = 3 * time.Second
)

// request identifies one call of a webhook. Its text holds all that a later process needs to find the execution.
type request struct {
	workflowID string
	after      uint64 // the newest execution before it
	nonce      string
}

func newRequest(workflowID string, after uint64) request {
	return request{workflowID, after, strings.ToLower(rand.Text())}
}

func (r request) String() string { return fmt.Sprintf("%s.%d.%s", r.workflowID, r.after, r.nonce) }

func parseRequest(text string) (r request, ok bool) {
	parts := strings.Split(text, ".")
	if len(parts) != 3 || checkID("", parts[0]) != nil || checkID("", parts[2]) != nil {
		return r, false
	}
	after, err := strconv.ParseUint(parts[1], 10, 64)
	return request{parts[0], after, parts[2]}, err == nil
}

// mark returns the id of the request that started an execution, and whether that request can be seen at all.
// Only the node that began the execution counts: any other's output is whatever the workflow made it.
func (e *storedExecution) mark() (mark string, seen bool) {
	read := func(task []byte) {
		if isSourced(rpc.Get(task, "source")) {
			return
		}
		for branch := range wire.Elements(rpc.Get(task, "data", "main")) {
			for item := range wire.Elements(branch) {
				if headers := rpc.Get(item, "json", "headers"); rpc.IsObject(headers) && mark == "" {
					mark, seen = rpc.Text(headers, markHeader), true
				}
			}
		}
	}
	for _, tasks := range wire.Members(rpc.Get(e.Data, "resultData", "runData")) {
		for task := range wire.Elements(tasks) {
			read(task)
		}
	}
	// While it runs, n8n has stored only what is still to do.
	for task := range wire.Elements(rpc.Get(e.Data, "executionData", "nodeExecutionStack")) {
		read(task)
	}
	return mark, seen
}

func isSourced(source []byte) bool {
	for previous := range wire.Elements(source) {
		if rpc.IsObject(previous) {
			return true
		}
	}
	return rpc.IsObject(source)
}

// search looks for a request's execution, and remembers those that it has ruled out.
type search struct {
	request
	others map[id]bool // true if its request cannot be seen
	ours   []id
	// pending says that one which is still running may yet prove to be ours, and crowded that not all were read.
	pending, crowded bool
}

func (s *search) look(ctx context.Context, c *client) error {
	candidates, err := c.executions(ctx, s.workflowID, s.after, maxCandidates+1)
	s.pending, s.crowded = false, len(candidates) > maxCandidates
	for _, candidate := range slices.Backward(candidates[:min(len(candidates), maxCandidates)]) {
		// A retry, or a run in the editor, copies the request of the execution that it repeats.
		if _, known := s.others[candidate.ID]; known || candidate.RetryOf != "" || candidate.Mode != "webhook" && candidate.Mode != "" {
			continue
		}
		e, err := c.execution(ctx, candidate.ID)
		if errors.Is(err, errNotFound) {
			continue // it has ended, and was not saved
		} else if err != nil {
			return err
		}
		switch mark, seen := e.mark(); {
		case mark == s.String():
			s.ours = append(s.ours, e.ID)
		case !seen && !e.summary().Done:
			s.pending = true
		default:
			s.others[e.ID] = !seen
		}
	}
	return err
}

// doubt says why no one execution is known to be the request's.
func (s *search) doubt() string {
	const lead = "It cannot be told which execution this request started: "
	hidden := 0
	for _, unseen := range s.others {
		if unseen {
			hidden++
		}
	}
	switch {
	case len(s.ours) > 1:
		return fmt.Sprintf("%sthe executions %s all carry its id, so something repeated it.", lead, s.ours)
	case s.crowded:
		return fmt.Sprintf("%sover %d have come since, and none of the latest carries its id.", lead, maxCandidates)
	case s.pending:
		return lead + "one that is still running has not yet stored its request. Ask for the status again, with the requestId."
	case hidden > 0:
		return fmt.Sprintf("%sn8n does not show the request of %d of those since, because their data is redacted, too large or not kept.", lead, hidden)
	}
	return lead + "none carries its id. The workflow may be set not to save executions, a proxy may drop the header " + markHeader + ", or n8n may not list it until it ends; the status can be asked again with the requestId."
}

func deadline(seconds int) time.Time { return time.Now().Add(time.Duration(seconds) * time.Second) }

// pace waits before the next look, a little longer each time, and reports whether there is time for one.
func pace(ctx context.Context, looks int, until time.Time) bool {
	left := time.Until(until)
	return left > 0 && wait.Sleep(ctx, min(100*time.Millisecond<<min(looks, 4), left))
}

// await reads an execution until it has ended or the time is up.
func (c *client) await(ctx context.Context, executionID id, until time.Time) (*storedExecution, error) {
	for looks := 0; ; looks++ {
		e, err := c.execution(ctx, executionID)
		if err != nil || e.summary().Done || !pace(ctx, looks, until) {
			return e, err
		}
	}
}

// follow finds a request's execution, and waits for it to end. It never takes one for its time or its place in the list.
func (c *client) follow(ctx context.Context, r request, until time.Time, offset int) (Status, error) {
	status := Status{WorkflowID: r.workflowID, RequestID: r.String()}
	s, settled := &search{request: r, others: map[id]bool{}}, time.Now().Add(settleTime)
	for looks := 0; ; looks++ {
		if err := s.look(ctx, c); err != nil {
			return status, err
		}
		end := settled
		if (s.pending || c.blind) && until.After(end) {
			end = until
		}
		// One look can miss an execution that passes from one list to another.
		if s.ours != nil || !pace(ctx, looks, end) && looks > 0 {
			break
		}
	}
	if len(s.ours) != 1 {
		status.Limitations = []string{s.doubt()}
		return status, ctx.Err()
	}
	e, err := c.await(ctx, s.ours[0], until)
	if errors.Is(err, errNotFound) {
		status.Limitations = []string{fmt.Sprintf("The request started the execution %s, whose outcome cannot be told: it has ended, and n8n did not save it.", s.ours[0])}
		return status, nil
	} else if err == nil {
		status.Execution, status.Limitations = c.describe(e, offset)
	}
	return status, err
}
