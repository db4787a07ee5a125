package evidence

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/files"
	"rea/internal/tool"
	"rea/internal/tool/schema"
)

// Reference names a record that the session retains.
type Reference struct {
	Kind       string `json:"kind"`
	EvidenceID string `json:"evidence_id"`
}

const retained = "retained-evidence"

// Retained refers to the record with this id.
func Retained(id string) Reference { return Reference{retained, id} }

// Source is an argument that supplies a record: the record itself, a
// Reference, {"kind":"inline","evidence":…} or {"kind":"evidence-file","path":…}.
type Source struct {
	Members jsontext.Value `json:",embed"`
}

// SourceOf supplies the record that the session retains under id.
func SourceOf(id string) Source { return Source{jsontext.Value(manifestKey(Retained(id)))} }

// SourceFile supplies the record in a file. id chooses one from a bundle, and may be empty.
func SourceFile(path, id string) Source {
	return Source{jsontext.Value(manifestKey(sourceFields{Kind: "evidence-file", Path: path, EvidenceID: id}))}
}

type sourceFields struct {
	Kind       string         `json:"kind"`
	EvidenceID string         `json:"evidence_id,omitzero"`
	Path       string         `json:"path,omitzero"`
	Evidence   jsontext.Value `json:"evidence,omitzero"`
}

// JSONSchema advertises the short forms. A whole record is also accepted, but
// describing it would cost a model hundreds of tokens for each argument.
func (Source) JSONSchema() *schema.Schema {
	return &schema.Schema{
		Type:        "object",
		Description: `Give {"kind":"retained-evidence","evidence_id":"ev_…"}, or a whole Evidence record, or {"kind":"evidence-file","path":…}.`,
		Properties: []schema.Property{
			{Name: "kind", Schema: &schema.Schema{Type: "string", Enum: []string{retained, "inline", "evidence-file"}}},
			{Name: "evidence_id", Schema: &schema.Schema{Type: "string"}},
			{Name: "path", Schema: &schema.Schema{Type: "string"}},
		},
		Values: &schema.Schema{},
	}
}

// Resolve returns the verified record that source supplies.
func (l *Ledger) Resolve(ctx context.Context, source Source) (*Record, error) {
	members := tool.Members(source.Members)
	if members.Get("kind") == nil {
		if len(members) == 1 && members.Text("evidence_id") != "" {
			return l.Get(members.Text("evidence_id"))
		}
		return Parse(source.Members)
	}
	var fields sourceFields
	err := json.Unmarshal(source.Members, &fields, json.RejectUnknownMembers(true))
	switch {
	case err != nil:
	case fields.Kind == retained && IsID(fields.EvidenceID):
		return l.Get(fields.EvidenceID)
	case fields.Kind == "inline" && fields.Evidence != nil:
		return Parse(fields.Evidence)
	case fields.Kind == "evidence-file" && fields.Path != "":
		return readFile(ctx, fields.Path, fields.EvidenceID)
	default:
		err = errors.New("retained-evidence needs an evidence_id of ev_ and 64 hexadecimal digits, inline needs evidence, and evidence-file needs path")
	}
	return nil, tool.Errorf(tool.InvalidRequest, source.JSONSchema().Description, "not a valid Evidence reference: %.300v", err)
}

// readFile reads a file that holds one record, or a bundle.
func readFile(ctx context.Context, path, id string) (*Record, error) {
	path, err := files.Abs(path)
	if err != nil {
		return nil, err
	}
	var r *Record
	var bundle Ledger
	defer bundle.Clear()
	err = DecodeFile(path, "an Evidence record or bundle", func(d *jsontext.Decoder) error {
		if holdsBundle(path) {
			return bundle.ReadBundle(ctx, d)
		}
		value, err := d.ReadValue()
		if err == nil {
			r, err = Parse(value)
		}
		return err
	})
	if err != nil || r != nil && (id == "" || id == r.ID) {
		return r, err
	}
	if only, ok := bundle.Complete(""); ok && id == "" {
		id = only
	}
	if bundle.Has(id) {
		return bundle.Get(id)
	}
	return nil, tool.Errorf(tool.EvidenceIntegrityMismatch, "Give the evidence_id of a record in the file; `rea inspect-evidence-bundle` lists them.",
		"%s holds no record with the evidence_id %.80q", path, id).
		With(ReferenceDetails{EvidenceID: id, Reason: "missing", Expected: "a record in the file"})
}

// holdsBundle goes by the file's first key, which a bundle never shares with a record.
func holdsBundle(path string) (bundle bool) {
	_ = DecodeFile(path, "", func(d *jsontext.Decoder) error { // a file that fails here fails when it is read
		return ReadObject(d, func(name string) error {
			bundle = slices.Contains(bundleKeys(), name)
			return io.EOF
		})
	})
	return bundle
}
