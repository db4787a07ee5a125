package define

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/catalog/view"
	"rea/internal/evidence"
	"rea/internal/session"
	"rea/internal/tool"
)

// Client is what a door knows of its caller.
type Client struct {
	Name            string
	Version         string
	ProtocolVersion string
	Features        ClientFeatures
	// ReplyBytes is the most that it can be sent, or 0 for any amount.
	ReplyBytes int
}

// ClientFeatures are the optional parts of MCP that a client offers.
type ClientFeatures struct {
	Elicitation bool `json:"elicitation"`
	Sampling    bool `json:"sampling"`
	Roots       bool `json:"roots"`
}

// Attachment is a picture that goes with a reply.
type Attachment struct {
	MIMEType string
	Data     []byte
}

// Call is one run of a tool.
type Call struct {
	Session *session.Session
	// Target is the open target, if the tool's Needs ask for one. It stays open during the call.
	Target  *session.Target
	Catalog *Catalog
	Client  Client
	// Compact asks a tool that has neither pages nor a summary for only the start of a large answer.
	Compact bool

	// Record is the Evidence being made. It starts as an observation of
	// Target; the tool changes whatever is otherwise.
	Record evidence.Record
	// Parameters, when set, is recorded in place of the arguments, for those that hold secrets.
	Parameters  any
	Attachments []Attachment

	summary, transient bool
}

// About makes target the subject of the Evidence.
func (c *Call) About(target *session.Target) {
	c.Record.Subject, c.Record.CallerInputPath = target.Subject(), &target.InputPath
}

// Limit records something that the answer leaves out.
func (c *Call) Limit(format string, args ...any) { c.Limits(fmt.Sprintf(format, args...)) }

// Limits records limitations, each once.
func (c *Call) Limits(limitations ...string) {
	for _, text := range limitations {
		if !slices.Contains(c.Record.Limitations, text) {
			c.Record.Limitations = append(c.Record.Limitations, text)
		}
	}
}

// Locate records where the answer was found.
func (c *Call) Locate(location evidence.Location) {
	c.Record.Locations = append(c.Record.Locations, location)
}

// Use returns the record that source supplies, retains it, and marks the
// answer as derived from it. If operations are given, it must come from one of them.
func (c *Call) Use(ctx context.Context, source evidence.Source, operations ...string) (*evidence.Record, error) {
	record, err := c.Session.Ledger.Resolve(ctx, source)
	if err != nil {
		return nil, err
	}
	if len(operations) > 0 && !slices.Contains(operations, record.Operation) {
		if parent := tool.Members(record.Result).Text("parent_evidence_id"); record.Operation == view.Operation && slices.Contains(record.Links, parent) {
			return c.Use(ctx, evidence.SourceOf(parent), operations...) // a summary stands for its parent
		}
		return nil, tool.Errorf(tool.InvalidRequest, "Pass Evidence from "+operations[0]+".",
			"%s is Evidence from %.80s, not from %s", record.ID, record.Operation, operations[0]).
			With(evidence.ReferenceDetails{EvidenceID: record.ID, Reason: "wrong_operation", Expected: operations[0], Actual: &record.Operation})
	}
	if !c.Session.Ledger.Has(record.ID) { // a link must lead somewhere, in a bundle too
		if _, err := c.Session.Ledger.Add(record); err != nil {
			return nil, err
		}
	}
	if !slices.Contains(c.Record.Links, record.ID) {
		c.Record.Links = append(c.Record.Links, record.ID)
	}
	c.Record.Confidence = evidence.Derived
	return record, nil
}

// View takes a view of parent, and makes the Evidence one about the same subject.
func (c *Call) View(parent *evidence.Record, request view.Request) (*view.Result, error) {
	var custom view.Func
	if producer := c.Catalog.declared(parent.Operation); producer != nil {
		custom = producer.views
	}
	c.Record.Subject, c.Record.Authority = parent.Subject, parent.Authority
	return view.Take(parent, request, custom)
}

// Paging returns the page to build. A summary with no limit retains the whole list.
func (c *Call) Paging(p tool.Paging) tool.Paging {
	if c.summary && p.Limit == nil {
		p.Limit = new(math.MaxInt)
	}
	return p
}

// recorded gives arguments the form they have in Evidence: without detail,
// which changes only the delivery, and with whole records reduced to references.
func recorded(arguments jsontext.Value) jsontext.Value {
	return reduced(slices.DeleteFunc(tool.Members(arguments), func(m tool.Member) bool { return m.Name == "detail" }).Value(), 4)
}

func reduced(value jsontext.Value, depth int) jsontext.Value {
	switch {
	case depth == 0:
	case value.Kind() == '[':
		elements := tool.Elements(value)
		for i := range elements {
			elements[i] = reduced(elements[i], depth-1)
		}
		return tool.Array(elements)
	case value.Kind() == '{':
		members := tool.Members(value)
		if members.Text("kind") == "inline" && members.Get("evidence") != nil {
			members = tool.Members(members.Get("evidence"))
		}
		if id := members.Text("evidence_id"); id != "" && members.Get("normalized_result") != nil {
			return evidence.SourceOf(id).Members
		}
		for i := range members {
			members[i].Value = reduced(members[i].Value, depth-1)
		}
		return members.Value()
	}
	return value
}
