package browser

import (
	"bytes"
	"context"
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/catalog/define"
	"rea/internal/evidence"
	"rea/internal/tool"
	"rea/internal/tool/schema"
)

// Supplied is an argument that gives a result of type T: the result itself, or the Evidence that holds it.
type Supplied[T any] struct {
	Members jsontext.Value `json:",embed"`
}

// From supplies the result in a record.
func From[T any](source evidence.Source) *Supplied[T] { return &Supplied[T]{source.Members} }

// JSONSchema has the members of both forms, none of them required. Whichever is given is checked in full when it is read.
func (Supplied[T]) JSONSchema() *schema.Schema {
	s := evidence.Source{}.JSONSchema()
	s.Description = `Give the whole normalized_result, or better its Evidence: {"kind":"retained-evidence","evidence_id":"ev_…"}.`
	for _, property := range schema.Of(reflect.TypeFor[T]()).Properties {
		s.Properties = append(s.Properties, schema.Property{Name: property.Name, Schema: property.Schema})
	}
	return s
}

func (s *Supplied[T]) isEvidence() bool {
	members := tool.Members(s.Members)
	return members.Get("kind") != nil || members.Get("evidence_id") != nil
}

// read returns the result, and replaces the argument by a reference to it, which is what gets recorded.
func (s *Supplied[T]) read(ctx context.Context, call *define.Call, argument string, operations ...string) (*T, error) {
	value, source := s.Members, evidence.Source(*s)
	found := s.isEvidence()
	if !found {
		value = restoreNulls(value, schema.Of(reflect.TypeFor[T]()))
		source, found = retained(call, value, operations)
	}
	if found {
		record, err := call.Use(ctx, source, operations...)
		if err != nil {
			return nil, err
		}
		derive(call, record)
		value, s.Members = record.Result, evidence.SourceOf(record.ID).Members
	} else if err := s.unvouched(call, argument, value); err != nil {
		return nil, err
	}
	if _, issues := schema.Of(reflect.TypeFor[T]()).Check(value); len(issues) > 0 {
		return nil, malformed(argument, operations[0], issues[0].Message)
	}
	result := new(T)
	if err := json.Unmarshal(value, result); err != nil {
		return nil, malformed(argument, operations[0], err.Error())
	}
	return result, nil
}

// restoreNulls puts back the required members that were null, which checking the arguments has dropped.
func restoreNulls(value jsontext.Value, s *schema.Schema) jsontext.Value {
	members := tool.Members(value)
	for _, property := range s.Properties {
		if property.Required && property.Nullable && members.Get(property.Name) == nil {
			members = append(members, tool.Member{Name: property.Name, Value: jsontext.Value("null")})
		}
	}
	return members.Value()
}

// retained finds the record of this session that a result was copied from.
func retained(call *define.Call, value jsontext.Value, operations []string) (evidence.Source, bool) {
	canonical, err := evidence.Canonical(value)
	if err != nil {
		return evidence.Source{}, false
	}
	for header, err := range call.Session.Ledger.Headers() {
		for _, operation := range operations {
			if err != nil || header.Operation != operation || header.Bytes < len(canonical) {
				continue
			}
			if record, err := call.Session.Ledger.Get(header.EvidenceID); err == nil && bytes.Equal(record.Result, canonical) {
				return evidence.SourceOf(record.ID), true
			}
		}
	}
	return evidence.Source{}, false
}

// derive gives a comparison the weakest authority of what it compares.
func derive(call *define.Call, from *evidence.Record) {
	if call.Record.Authority == evidence.ShippedArtifact || call.Record.Authority == evidence.ControlledReplay {
		call.Record.Authority, call.Record.Environment = from.Authority, from.Environment
	}
}

// unvouched records, by its digest, something that no Evidence stands behind.
func (s *Supplied[T]) unvouched(call *define.Call, argument string, value jsontext.Value) error {
	sum, err := evidence.Hash(value)
	s.Members = jsontext.Value(`{"sha256":"` + sum + `"}`)
	vouchless(call, argument)
	return err
}

func vouchless(call *define.Call, argument string) {
	call.Record.Confidence, call.Record.Authority, call.Record.Environment = evidence.Derived, evidence.AnalystInference, nil
	call.Limit("%s was given without its Evidence, so nothing vouches for where it came from", argument)
}

func malformed(argument, operation, fault string) error {
	return tool.BadArgument(argument, "Give the Evidence from "+operation+", or its normalized_result unchanged.", "%s is not a result of %s: %.300s", argument, operation, fault)
}
