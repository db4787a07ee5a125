package n8n

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/http/httpguts"

	"rea/internal/bridge/wire"
	"rea/internal/host/rpc"
	"rea/internal/tool"
)

const (
	// minReplyWait is the least that a webhook is given to answer.
	minReplyWait = 10
	maxResponse  = 40 << 10
)

// TriggerArguments are those of rea_trigger_workflow.
type TriggerArguments struct {
	WorkflowID  string                    `json:"workflowId" min:"1" doc:"Its id, from the resource rea://workflows."`
	Parameters  map[string]jsontext.Value `json:"parameters,omitzero" doc:"Sent as the JSON body, or as the query if the webhook takes GET or HEAD."`
	Webhook     string                    `json:"webhook,omitzero" doc:"The name of the Webhook node, if the workflow has several."`
	WaitSeconds int                       `json:"waitSeconds,omitempty" min:"0" max:"3600" default:"30" doc:"How long to wait for the execution to end."`
}

// Response is a webhook's reply.
type Response struct {
	Status      int            `json:"status"`
	ContentType string         `json:"contentType,omitzero"`
	Body        jsontext.Value `json:"body,omitzero" doc:"JSON as it came, and other text as a string."`
}

func (w *storedWorkflow) pick(node string) (Webhook, error) {
	if reason, remedy := w.obstacle(); reason != "" {
		return Webhook{}, tool.Errorf(tool.CapabilityUnavailable, remedy, "the workflow %.100q (%s) %s", w.Name, w.ID, reason)
	}
	var names []string
	all := w.webhooks()
	for _, hook := range all {
		if hook.Node == node || node == "" && len(all) == 1 {
			return hook, nil
		}
		names = append(names, fmt.Sprintf("%.100q", hook.Node))
	}
	remedy := "Name one as webhook: " + strings.Join(names, ", ") + "."
	if node == "" {
		return Webhook{}, tool.BadArgument("webhook", remedy, "the workflow %.100q has %d webhooks", w.Name, len(all))
	}
	return Webhook{}, tool.BadArgument("webhook", remedy, "the workflow %.100q has no webhook %.100q", w.Name, node)
}

// plain is a value as a URL carries it: a string without its quotes, and anything else as JSON.
func plain(value jsontext.Value) string {
	if value.Kind() == '"' {
		return wire.Text(value)
	}
	return string(value)
}

// build makes the request for a webhook.
func (c *client) build(ctx context.Context, hook Webhook, parameters map[string]jsontext.Value) (*http.Request, error) {
	if hook.Path == "" || hook.Path[0] == '=' || strings.HasPrefix(hook.Method, "=") {
		return nil, tool.Errorf(tool.CapabilityUnavailable, "Give the node a fixed path and method in n8n.", "the address of the webhook %.100q cannot be told: its path or method is an expression, or missing", hook.Node)
	}
	address, rest := c.webhooks, maps.Clone(parameters)
	for part := range strings.SplitSeq(hook.Path, "/") {
		name, variable := strings.CutPrefix(part, ":")
		if variable {
			part = plain(parameters[name])
			delete(rest, name)
		}
		if variable && part == "" || part == "." || part == ".." {
			return nil, tool.BadArgument("parameters", "Give each part that begins with a colon as a parameter, other than . or ..", "the webhook's path, %.200s, needs a value for %.80s", hook.Path, name)
		}
		address += "/" + url.PathEscape(part)
	}
	if hook.Method == http.MethodGet || hook.Method == http.MethodHead {
		query := url.Values{}
		for name, value := range rest {
			query.Set(name, plain(value))
		}
		return http.NewRequestWithContext(ctx, hook.Method, strings.TrimSuffix(address+"?"+query.Encode(), "?"), nil)
	}
	body, err := tool.Marshal(rest)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, hook.Method, address, bytes.NewReader(body))
	if err == nil {
		request.Header.Set("Content-Type", "application/json")
	}
	return request, err
}

// webhookSecret returns a workflow's own credential, or "", and keeps it out of every reply from then on.
func (c *client) webhookSecret(workflowID string) (string, error) {
	value, err := secret(keySecret + "." + workflowID)
	_, afterColon, _ := strings.Cut(value, ":")
	c.conceal(value)
	c.conceal(strings.TrimSpace(afterColon))
	return value, err
}

func (c *client) authenticate(request *http.Request, workflowID string, hook Webhook) error {
	if hook.Authentication == "none" {
		return nil
	}
	credential, err := c.webhookSecret(workflowID)
	if err != nil {
		return err
	}
	name, value, split := strings.Cut(credential, ":")
	var form string
	switch hook.Authentication {
	case "headerAuth":
		form, name, value = "NAME: VALUE", strings.TrimSpace(name), strings.TrimSpace(value)
		if split && httpguts.ValidHeaderFieldName(name) && httpguts.ValidHeaderFieldValue(value) {
			request.Header.Set(name, value)
			return nil
		}
	case "basicAuth":
		if form = "USER:PASSWORD"; split {
			request.SetBasicAuth(name, value)
			return nil
		}
	default:
		if form = "the bearer token"; credential != "" && httpguts.ValidHeaderFieldValue(credential) {
			request.Header.Set("Authorization", "Bearer "+credential)
			return nil
		}
	}
	return tool.Errorf(tool.ConfigurationInvalid, fmt.Sprintf("Run `rea secrets set %s.%s`, and give %s.", keySecret, workflowID, form),
		"the webhook %.100q asks for a credential (%.40s), and rea has none in that form", hook.Node, hook.Authentication)
}

// trigger calls a webhook once. After the request has left, only a plain refusal is an
// error, since a caller that sees an error may well run the workflow again.
func (c *client) trigger(ctx context.Context, in TriggerArguments) (Status, error) {
	w, err := c.workflow(ctx, in.WorkflowID)
	if err != nil {
		return Status{}, err
	}
	hook, err := w.pick(in.Webhook)
	if err != nil {
		return Status{}, err
	}
	var after uint64
	if newest, err := c.executions(ctx, in.WorkflowID, 0, 1); err == nil && len(newest) > 0 { // it only shortens the search
		after = newest[0].ID.number()
	}
	var left atomic.Bool
	waiting, cancel := context.WithDeadline(ctx, deadline(max(in.WaitSeconds, minReplyWait)))
	defer cancel()
	call, err := c.build(httptrace.WithClientTrace(waiting, &httptrace.ClientTrace{WroteHeaders: func() { left.Store(true) }}), hook, in.Parameters)
	if err == nil {
		err = c.authenticate(call, in.WorkflowID, hook)
	}
	if err != nil {
		return Status{}, err
	}
	ours, until := newRequest(in.WorkflowID, after), deadline(in.WaitSeconds)
	call.Header.Set(markHeader, ours.String())
	r, err := c.send(call, 4*maxResponse) // more than is shown, so that a cut halves no credential
	var limitations []string
	switch {
	case err != nil && !left.Load():
		return Status{}, tool.Errorf(tool.ProviderUnavailable, "Check that n8n's webhooks are there, or set REA_N8N_WEBHOOK_URL.", "the workflow was not started: %s cannot be reached: %v", c.webhooks, err)
	case err != nil:
		limitations = []string{fmt.Sprintf("The webhook's reply did not come (%s). The request was sent, and has not been repeated.", c.known.Text(err.Error()))}
	case r.status == http.StatusNotFound && strings.Contains(rpc.Text(r.body, "message"), "not registered"):
		return Status{}, tool.Errorf(tool.CapabilityUnavailable, "If it has just been published, try again. Otherwise publish it anew, or set REA_N8N_WEBHOOK_URL.", "the workflow was not started: its webhook is inactive (%s)", r.complaint())
	}
	status, followErr := c.follow(ctx, ours, until, 0)
	if followErr != nil {
		status.Limitations = []string{"The request was sent, but it cannot be told which execution it started: " + followErr.Error() + "."}
	}
	status.Limitations = append(limitations, status.Limitations...)
	if err != nil {
		return status, nil
	}
	status.respond(r)
	if status.Execution == nil && r.status >= http.StatusMultipleChoices {
		return status, c.refusal(r, status)
	}
	return status, nil
}

func (c *client) refusal(r *reply, status Status) error {
	code, said, remedy := tool.ExecutionFailure, r.complaint(), "It may still have run: look in n8n before you trigger it again."
	switch {
	case r.redirects():
		said, remedy = "a redirect to "+c.destination(r)+", which is not followed", "If n8n's webhooks are there, set REA_N8N_WEBHOOK_URL."
	case r.status == http.StatusUnauthorized, r.status == http.StatusForbidden:
		code, remedy = tool.AccessDenied, "Check the secret "+keySecret+"."+status.WorkflowID+", and the Webhook node's options for bots and addresses."
	case r.status == http.StatusNotFound:
		remedy = "Check that the workflow is active. If n8n's webhooks are not under " + c.webhooks + ", set REA_N8N_WEBHOOK_URL."
	}
	return tool.Errorf(code, remedy, "the webhook answered with %s, and no execution is known to have started", said).With(status)
}

func (s *Status) respond(r *reply) {
	s.Response = &Response{Status: r.status, ContentType: r.header.Get("Content-Type")}
	switch long := r.cut || len(r.body) > maxResponse; {
	case len(r.body) == 0:
	case !long && jsontext.Value(r.body).IsValid():
		s.Response.Body = r.body
	case !long && !utf8.Valid(r.body), bytes.IndexByte(r.body, 0) >= 0:
		s.Limitations = append(s.Limitations, "The webhook's reply is not text, and is left out.")
	default:
		if s.Response.Body = rpc.Quote(tool.Shorten(string(r.body), maxResponse)); long {
			s.Limitations = append(s.Limitations, fmt.Sprintf("Only the first %d KiB of the webhook's reply are shown.", maxResponse>>10))
		}
	}
}
