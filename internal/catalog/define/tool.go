// Package define turns a typed function into a tool. Every door, the schemas
// and the reference come from that one declaration.
package define

import (
	"context"
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/catalog/view"
	"rea/internal/evidence"
	"rea/internal/session"
	"rea/internal/tool"
	"rea/internal/tool/schema"
)

// Envelope is what a tool's value is returned in.
type Envelope string

// The envelopes.
const (
	InEvidence Envelope = "evidence" // a record whose normalized_result is the value
	InResult   Envelope = "result"   // {"result": value}
	Unwrapped  Envelope = "bare"
)

// Tool is a declared tool.
type Tool struct {
	tool.Spec
	Family   string
	Envelope Envelope

	input, output reflect.Type
	run           func(ctx context.Context, call *Call, arguments jsontext.Value) (any, error)
	views         view.Func
	available     func(*session.Session) *Unavailable
}

// Func is the work of a tool. In is a struct; package schema explains its tags.
type Func[In, Out any] func(ctx context.Context, call *Call, in In) (Out, error)

// Evidence declares a tool whose answer is recorded.
func Evidence[In, Out any](spec tool.Spec, run Func[In, Out]) *Tool {
	spec.Effects.RecordsEvidence = true
	return declare(spec, InEvidence, run)
}

// Result declares a tool that returns {"result": value}.
func Result[In, Out any](spec tool.Spec, run Func[In, Out]) *Tool {
	return declare(spec, InResult, run)
}

// Bare declares a tool that returns its value, a struct, as it is.
func Bare[In, Out any](spec tool.Spec, run Func[In, Out]) *Tool { return declare(spec, Unwrapped, run) }

func declare[In, Out any](spec tool.Spec, envelope Envelope, run Func[In, Out]) *Tool {
	return &Tool{
		Spec: spec, Envelope: envelope, input: reflect.TypeFor[In](), output: reflect.TypeFor[Out](),
		run: func(ctx context.Context, call *Call, arguments jsontext.Value) (any, error) {
			var in In
			if err := json.Unmarshal(arguments, &in); err != nil {
				return nil, malformed(err)
			}
			if detail, ok := any(in).(summarizable); ok {
				call.summary = detail.wantsSummary()
			}
			return run(ctx, call, in)
		},
	}
}

// WithViews gives the tool's Evidence views of its own, such as a better summary.
func (t *Tool) WithViews(views view.Func) *Tool {
	t.views = views
	return t
}

// When adds a condition, beyond Spec.Needs, that check must return nil for.
// It is asked on every binary_session, so it starts nothing.
func (t *Tool) When(check func(*session.Session) *Unavailable) *Tool {
	t.available = check
	return t
}

// Detail is embedded in the arguments of an Evidence tool whose result can be large.
type Detail struct {
	Detail string `json:"detail,omitzero" enum:"complete,summary" default:"complete" doc:"summary retains the complete Evidence and returns a short view of it; inspect_analysis_view reads the rest."`
}

type summarizable interface{ wantsSummary() bool }

func (d Detail) wantsSummary() bool { return d.Detail == "summary" }

func (t *Tool) summarizes() bool { return t.input.Implements(reflect.TypeFor[summarizable]()) }

// summary is the main members of a view.Result. inspect_analysis_view advertises
// them all; repeating that for each tool would double the catalog.
type summary struct {
	ParentEvidenceID string         `json:"parent_evidence_id"`
	Summary          jsontext.Value `json:"summary"`
}

// InputSchema describes the arguments.
func (t *Tool) InputSchema() *schema.Schema { return schema.Of(t.input) }

// ValueSchema describes the value, without its envelope.
func (t *Tool) ValueSchema() *schema.Schema { return schema.Of(t.output) }

// OutputSchema describes a successful reply.
func (t *Tool) OutputSchema() *schema.Schema {
	value := t.ValueSchema()
	switch t.Envelope {
	case Unwrapped:
		return value
	case InResult:
		return &schema.Schema{Type: "object", Properties: []schema.Property{{Name: "result", Required: true, Schema: value}}}
	}
	if t.summarizes() {
		value = &schema.Schema{AnyOf: []*schema.Schema{value, schema.Of(reflect.TypeFor[summary]())}}
	}
	return schema.Of(reflect.TypeFor[evidence.Record]()).With("normalized_result", value)
}
