package define

import (
	"bytes"
	"context"
	"log/slog"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/catalog/view"
	"rea/internal/evidence"
	"rea/internal/provider/builtin"
	"rea/internal/session"
	"rea/internal/tool"
)

// Request is a call as a door receives it.
type Request struct {
	Tool      string
	Arguments jsontext.Value
	Client    Client
	// Transient keeps the answer out of the ledger, unless it is a summary, whose parts are read from there.
	Transient bool
	// Compact is for a model, whose client takes only so much. Unless the arguments
	// set a detail or a limit, a large answer comes as its summary or its first page.
	Compact bool
}

// Reply is a tool's answer.
type Reply struct {
	// JSON is the structured result, in its envelope.
	JSON jsontext.Value
	// Value is what the tool's function returned, or a *view.Result for a summary.
	Value any
	// Record is the retained Evidence, or nil for a tool that makes none.
	Record      *evidence.Record
	Attachments []Attachment
}

// Invoke runs one tool. Every failure, a panic too, is a *tool.Error.
func (c *Catalog) Invoke(ctx context.Context, s *session.Session, request Request) (reply *Reply, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Debug("a tool panicked", "tool", request.Tool, "cause", cause, "stack", string(debug.Stack()))
			err = tool.Errorf(tool.ExecutionFailure, "This is a fault in rea; other calls still work. REA_LOG_LEVEL=debug prints the stack for a report.",
				"%s failed unexpectedly: %v", request.Tool, cause)
		}
		if err != nil {
			reply, err = nil, named(ctx, err, request.Tool)
		}
	}()
	t := c.Find(request.Tool)
	if t == nil {
		return nil, c.unknown(request.Tool)
	}
	if c.watcher != nil {
		ended := c.watcher(t)
		defer func() { ended(reply) }()
	}
	arguments, err := t.check(request.Arguments)
	if err != nil {
		return nil, err
	}
	call := &Call{Session: s, Catalog: c, Client: request.Client, Record: NewRecord(t.Name), transient: request.Transient}
	call.Compact = request.Compact && !setsSize(request.Arguments)
	if t.Needs != tool.NeedsNothing {
		var release func()
		if call.Target, release, err = s.Use(ctx); err != nil {
			return nil, err
		}
		defer release()
	}
	if err := t.prepare(ctx, call); err != nil {
		return nil, err
	}
	value, err := t.run(ctx, call, arguments)
	if err != nil {
		return nil, err
	}
	return t.finish(ctx, call, arguments, value)
}

func setsSize(arguments jsontext.Value) bool {
	return slices.ContainsFunc(tool.Members(bytes.TrimSpace(arguments)), func(m tool.Member) bool {
		return (m.Name == "detail" || m.Name == "limit") && m.Value.Kind() != 'n'
	})
}

// NewRecord starts the Evidence of an operation that rea does by itself.
func NewRecord(operation string) evidence.Record {
	return evidence.Record{
		Operation: operation, PredicateType: evidence.Analysis, Provider: builtin.Identity(),
		Confidence: evidence.Observed, Authority: evidence.ShippedArtifact,
	}
}

func named(ctx context.Context, err error, operation string) *tool.Error {
	typed := tool.AsError(err)
	if typed.Code == tool.ExecutionFailure && ctx.Err() != nil {
		return tool.AsError(ctx.Err())
	}
	if details, ok := typed.Details.(*tool.ArgumentDetails); ok {
		details.Operation = operation
	}
	return typed
}

func (c *Catalog) unknown(name string) error {
	if t := c.declared(name); t != nil {
		return tool.Errorf(tool.CapabilityUnavailable, "Add "+t.Family+" to REA_MCP_TOOL_FAMILIES and start rea again.", "%s is left out of this catalog", name)
	}
	return tool.Errorf(tool.InvalidRequest, "`rea tools` and tools/list give the names.", "there is no tool called %.80q", name)
}

func malformed(err error) error {
	refusal := tool.Errorf(tool.InvalidRequest, "Pass one JSON object that matches the tool's input schema.", "the arguments cannot be read: %.300v", err)
	return refusal.With(&tool.ArgumentDetails{Issues: []tool.Issue{{Reason: "invalid_format", Message: refusal.Message}}})
}

// MatchTheSchema is the remedy for arguments that the input schema refuses.
const MatchTheSchema = "Correct the arguments to match the tool's input schema."

// check validates arguments and fills in their defaults.
func (t *Tool) check(arguments jsontext.Value) (jsontext.Value, error) {
	if arguments = bytes.TrimSpace(arguments); len(arguments) == 0 || string(arguments) == "null" {
		arguments = jsontext.Value("{}")
	}
	if !arguments.IsValid() {
		return nil, malformed(new(arguments.Clone()).Canonicalize())
	}
	arguments, issues := t.InputSchema().Check(arguments)
	if len(issues) == 0 {
		return arguments, nil
	}
	messages := make([]string, len(issues))
	for i, issue := range issues {
		messages[i] = issue.Message
	}
	return nil, tool.Errorf(tool.InvalidRequest, MatchTheSchema, "%s: %s", t.Name, strings.Join(messages, "; ")).
		With(&tool.ArgumentDetails{Issues: issues})
}

// prepare makes sure that the tool can run, and starts its Evidence.
func (t *Tool) prepare(ctx context.Context, call *Call) error {
	target := call.Target
	if unavailable := t.Availability(call.Session, target); unavailable != nil {
		return unavailable.refuse(t, target)
	}
	if t.Needs < tool.NeedsTarget {
		return nil
	}
	if err := target.CheckUnchanged(); err != nil {
		return err
	}
	call.Record.Subject = target.Subject()
	call.Limits(target.Limitations...)
	if t.Needs < tool.NeedsImage {
		return nil
	}
	call.Record.Provider, call.Record.Profile = target.Binding.Provider, target.Binding.Profile
	if t.Needs < tool.NeedsCode { // bytes and headers do not wait for an engine
		return nil
	}
	return target.Engine.Start(ctx)
}

func (t *Tool) finish(ctx context.Context, call *Call, arguments jsontext.Value, value any) (reply *Reply, err error) {
	reply = &Reply{Value: value, Attachments: call.Attachments}
	if t.Envelope != InEvidence {
		if reply.JSON, err = tool.Marshal(value); t.Envelope == InResult {
			reply.JSON = tool.Object{{Name: "result", Value: reply.JSON}}.Value()
		}
		return reply, err
	}
	if call.Parameters == nil {
		call.Parameters = recorded(arguments)
	}
	if err := call.Record.Seal(call.Parameters, value); err != nil {
		return nil, err
	}
	// A cancelled question leaves no record. A change that was made keeps its own.
	if err := ctx.Err(); err != nil && t.Effects == (tool.Effects{RecordsEvidence: true}) {
		return nil, err
	}
	if call.transient && !call.summary {
		reply.JSON, err = call.Record.JSON()
		return reply, err
	}
	reply.Record = &call.Record
	if reply.JSON, err = call.Session.Ledger.Add(reply.Record); err != nil {
		return nil, err
	}
	if call.summary || call.Compact && len(reply.JSON) > tool.ReplyBytes && t.summarizes() {
		err = summarize(call, reply)
	}
	return reply, err
}

// ViewArguments are the arguments of inspect_analysis_view.
type ViewArguments struct {
	Source evidence.Source `json:"source" doc:"The Evidence to read."`
	View   view.Request    `json:"view" example:"{\"kind\":\"summary\"}" doc:"The part to return."`
}

// summarize replaces a reply by what inspect_analysis_view gives for its summary.
func summarize(call *Call, reply *Reply) (err error) {
	parent := reply.Record
	arguments := ViewArguments{evidence.SourceOf(parent.ID), view.Request{Kind: "summary"}}
	derived := &Call{Catalog: call.Catalog, Record: NewRecord(view.Operation)}
	derived.Record.Links, derived.Record.Confidence = []string{parent.ID}, evidence.Derived
	if reply.Value, err = derived.View(parent, arguments.View); err != nil {
		return err
	}
	reply.Record = &derived.Record
	if err := reply.Record.Seal(arguments, reply.Value); err != nil {
		return err
	}
	reply.JSON, err = call.Session.Ledger.Add(reply.Record)
	return err
}
