package host

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"rea/internal/host/audit"
	"rea/internal/host/confine"
	"rea/internal/host/policy"
	"rea/internal/host/rpc"
	"rea/internal/host/schema"
	"rea/internal/host/secrets"
	"rea/internal/host/upstream"
	"rea/internal/rpccode"
	"rea/internal/tool"
)

const (
	reasonSecrets = "an argument leads to rea's own secrets, which no tool may read"
	// The bounds on what the audit log keeps of one value, and of all the arguments.
	maxAuditText, maxAuditArguments = 512, 4096
)

// callTool takes a call through its checks, in order: the name, a denial, the
// schema, our secrets, consent, and the audit log.
func (s *Session) callTool(ctx context.Context, r *Request) (rpc.Result, error) {
	record := audit.Record{Method: r.Method, Name: r.Name}
	l, rest := s.route(ctx, tools, r.Name)
	if l == nil {
		return rpc.Result{}, s.unknownTool(record)
	}
	record.Server = l.server.name.Own
	// A denied call does not even start its server.
	if rule, _ := s.host.rules.current().Judge(l.server.name, policy.Name{Own: rest, Offered: rest}); rule.Verdict == policy.Deny {
		given, _ := checkArguments(nil, r.Arguments) // what cannot be read is not recorded
		record.Arguments = l.summary(given)
		return s.refuse(record, "the rule `"+rule.String()+"` forbids it"), nil
	}
	l.slot.Use()
	defer l.slot.Release()
	conn, it, err := l.findTool(ctx, rest)
	if err != nil {
		s.refuse(record, err.Error())
		return rpc.Result{}, err
	} else if it == nil {
		return rpc.Result{}, s.unknownTool(record)
	}
	given, err := l.check(it, r.Arguments)
	record.Name, record.Arguments = it.offered, l.summary(given)
	if err != nil {
		s.refuse(record, "its arguments do not fit its schema") // the cause may quote one
		return rpc.TextResult(tool.Shorten(s.host.Redact(fmt.Sprintf("Invalid arguments for %s: %v", it.offered, err)), maxAuditArguments), true), nil
	}
	if l.reachesSecrets(given) {
		return s.refuse(record, reasonSecrets), nil
	}
	allowed, reason := s.decide(ctx, l, it, r)
	if !allowed {
		return s.refuse(record, reason), nil
	}
	// A rule may have been added while the question waited.
	if rule, _ := s.host.rules.current().Judge(l.server.name, it.name); rule.Verdict == policy.Deny {
		return s.refuse(record, "the rule `"+rule.String()+"` forbids it"), nil
	}
	record.Reason = reason
	if l.server.extension != nil {
		defer s.waiting.add(r.Peer)()
	}
	return s.audited(ctx, record, func() (rpc.Result, error) { return l.runTool(ctx, conn, it, r) })
}

func (l *link) findTool(ctx context.Context, name string) (*upstream.Conn, *item, error) {
	conn, err := l.connect(ctx)
	if err != nil {
		return nil, nil, l.unavailable(err)
	}
	list, err := l.current(ctx, tools)
	if err != nil {
		return nil, nil, l.unavailable(err)
	}
	return conn, list.find(name), nil
}

func (l *link) runTool(ctx context.Context, conn *upstream.Conn, it *item, r *Request) (result rpc.Result, err error) {
	// Consent can take long. It was given for this definition, whichever process now has it.
	if conn.Err() != nil || l.listing(tools).find(it.name.Own) != it {
		var now *item
		if conn, now, err = l.findTool(ctx, it.name.Own); err != nil {
			return result, err
		} else if now == nil || now.digest() != it.digest() {
			return result, rpc.Errorf(rpccode.Server, "%s changed while the call waited, so it was not sent; call it again", it.offered)
		}
	}
	call := upstream.Call{Params: rpc.Object{}.AddText("name", it.name.Own), Arguments: r.Arguments}
	if !rpc.IsObject(call.Arguments) {
		call.Arguments = []byte("{}")
	}
	if conn.Stateless() {
		call.Header = mirrored(http.Header{}, rpc.Get(it.definition, "inputSchema"), r.Arguments)
	}
	if result, err = l.call(ctx, conn, r, call, !it.readOnly); err == nil && conn.Offers("resources") {
		l.session.noteLinks(l, result.JSON)
	}
	return result, err
}

// check holds arguments to a tool's schema. Our own tools read a null as "not given", which is what models mean by it.
func (l *link) check(it *item, arguments []byte) (given any, err error) {
	if slices.Contains(l.server.lenient, it.name.Own) {
		return checkArguments(nil, arguments)
	}
	given, err = checkArguments(it.schema(), arguments)
	if _, misfit := errors.AsType[schema.Misfit](err); misfit && l.server.ours && schema.DropNulls(given) {
		err = it.schema().Validate(given)
	}
	return given, err
}

func checkArguments(against *schema.Schema, arguments []byte) (any, error) {
	if len(arguments) == 0 || string(arguments) == "null" {
		arguments = []byte("{}")
	} else if !rpc.IsObject(arguments) {
		return nil, errors.New("they must be a JSON object")
	}
	return against.Check(arguments)
}

func (l *link) reachesSecrets(given any) bool {
	h, s := l.session.host, l.server
	place := s.where()
	if place.remote {
		return false
	}
	unconfined := s.builtIn() && (l.session.builtIn != nil || h.confinable() != nil)
	return confine.Guard{Hidden: h.hidden, Dir: place.dir, Folders: place.folders, Names: s.ours, Above: unconfined}.Reaches(given)
}

func (s *Session) unknownTool(record audit.Record) error {
	s.refuse(record, "no such tool")
	message := fmt.Sprintf("Unknown tool %.100q. A name is server__tool", record.Name)
	if near := search(s.merge(tools).entries, record.Name); len(near) > 0 {
		message += "; the nearest is " + near[0].item.offered
	}
	return rpc.Errorf(rpccode.InvalidParams, "%s", message)
}

func (s *Session) record(r audit.Record, decision string) (id string, err error) {
	clean := func(text string) string { return tool.Shorten(s.host.Redact(text), maxAuditText) }
	r.Client, r.Name, r.Reason, r.Decision = s.host.Redact(s.name), clean(r.Name), clean(r.Reason), decision
	if id, err = s.host.audit.Decide(r); err != nil {
		s.host.log.Error("a decision could not be recorded", "error", err)
	}
	return id, err
}

// refuse records a refusal, and words it for a model.
func (s *Session) refuse(record audit.Record, reason string) rpc.Result {
	record.Reason, _, _ = strings.Cut(reason, "\n")
	_, _ = s.record(record, "refused") // it is refused either way
	return rpc.TextResult(fmt.Sprintf("%s was not called: %s", record.Name, reason), true)
}

// audited runs a call between its two records. One that cannot be recorded is not made.
func (s *Session) audited(ctx context.Context, record audit.Record, call func() (rpc.Result, error)) (rpc.Result, error) {
	id, err := s.record(record, "allowed")
	if err != nil {
		return rpc.Result{}, fmt.Errorf("the call was not made, because %w", err)
	}
	began := time.Now()
	result, err := call()
	outcome, failure := "ok", ""
	switch {
	case err != nil && ctx.Err() != nil:
		outcome = "cancelled"
	case err != nil:
		outcome, failure = "failed", tool.Shorten(s.host.Redact(err.Error()), maxAuditText)
	case result.IsError:
		outcome = "tool_error"
	}
	s.host.audit.Finish(id, outcome, failure, time.Since(began))
	return result, err
}

func (l *link) summary(given any) string {
	if l.server.private {
		return ""
	}
	return l.session.summary(given)
}

// summary is what the audit log keeps of decoded arguments.
func (s *Session) summary(given any) string {
	if given == nil {
		return ""
	}
	return tool.Shorten(s.host.Redact(string(appendSummary(make([]byte, 0, 256), given))), maxAuditArguments)
}

func appendSummary(text []byte, value any) []byte {
	switch value := value.(type) {
	case string:
		if len(value) > maxAuditText {
			value = schema.Long(len(value))
		}
		return rpc.AppendQuote(text, value)
	case []any:
		text = append(text, '[')
		for i := 0; i < len(value) && len(text) < maxAuditArguments; i++ {
			if i > 0 {
				text = append(text, ',')
			}
			text = appendSummary(text, value[i])
		}
		return append(text, ']')
	case map[string]any:
		names := make([]string, 0, 8)
		for name := range value {
			names = append(names, name)
		}
		slices.Sort(names)
		text = append(text, '{')
		for i := 0; i < len(names) && len(text) < maxAuditArguments; i++ {
			if i > 0 {
				text = append(text, ',')
			}
			member := value[names[i]]
			if secrets.Credential(names[i]) {
				member = secrets.Redacted
			}
			text = appendSummary(append(rpc.AppendQuote(text, names[i]), ':'), member)
		}
		return append(text, '}')
	}
	scalar, _ := json.Marshal(value) // it came from JSON
	return append(text, scalar...)
}
