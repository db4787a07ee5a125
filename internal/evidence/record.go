// Package evidence holds the records that answers are returned in, the ledger
// that retains them, and the bundles that carry them between sessions.
package evidence

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/tool"
)

// Record is one answer with what it rests on.
//
// The fields of Record and of its parts are declared in the order of their
// JSON names, and its raw values are canonical once it is sealed. Encoding it
// therefore gives RFC 8785 without a second pass over a large result.
type Record struct {
	Profile         *Profile       `json:"analysis_profile"`
	Authority       Authority      `json:"authority"`
	CallerInputPath *string        `json:"caller_input_path,omitzero"`
	Confidence      Confidence     `json:"confidence"`
	Environment     *Environment   `json:"environment"`
	ID              string         `json:"evidence_id,omitzero"`
	Links           []string       `json:"evidence_links"`
	Limitations     []string       `json:"limitations"`
	Locations       []Location     `json:"locations"`
	Result          jsontext.Value `json:"normalized_result"`
	Operation       string         `json:"operation"`
	Parameters      jsontext.Value `json:"parameters"`
	PredicateType   string         `json:"predicate_type"`
	Provider        Provider       `json:"provider"`
	RawResult       jsontext.Value `json:"raw_result"`
	Coverage        *Coverage      `json:"relationship_coverage"`
	Subject         *Subject       `json:"subject"`
}

// The predicate types that bundles treat specially.
const (
	Analysis       = "rea.analysis"
	ProcessCapture = "rea.process-capture"
)

// Confidence is how directly an answer was obtained.
type Confidence string

// The degrees of confidence.
const (
	Observed Confidence = "observed"
	Derived  Confidence = "derived"
	Inferred Confidence = "inferred"
)

// Authority is what an answer is a fact about.
type Authority string

// The authorities.
const (
	ShippedArtifact     Authority = "shipped-artifact"
	ControlledReplay    Authority = "controlled-replay"
	HistoricalReference Authority = "historical-reference"
	ExternalService     Authority = "external-service"
	AnalystInference    Authority = "analyst-inference"
)

// Subject is the file that a record is about. Its name and path are not part
// of the record's identity.
type Subject struct {
	Architecture *string `json:"architecture"`
	Digest       Digest  `json:"digest"`
	Format       string  `json:"format"`
	LocalPath    *string `json:"local_path,omitzero"`
	Name         *string `json:"name,omitzero"`
}

// Digest identifies content.
type Digest struct {
	SHA256 string `json:"sha256"`
}

// Provider is what produced a record.
type Provider struct {
	ID      string  `json:"id"`
	Name    string  `json:"name"`
	Version *string `json:"version"`
}

// Profile is the provider and the settings that an analysis ran with.
type Profile struct {
	Digest     string         `json:"digest,omitzero"`
	Parameters jsontext.Value `json:"parameters"`
	Provider   Provider       `json:"provider"`
}

// NewProfile describes an analysis by provider with these settings.
func NewProfile(provider Provider, parameters any) (*Profile, error) {
	canonical, err := Canonical(parameters)
	if err != nil {
		return nil, err
	}
	profile := &Profile{Parameters: canonical, Provider: provider}
	profile.Digest, err = Hash(profile)
	return profile, err
}

// Environment is where a program was run.
type Environment struct {
	Architecture string `json:"architecture"`
	ID           string `json:"id"`
	Isolation    string `json:"isolation"`
	Platform     string `json:"platform"`
}

// Coverage says whether a list of relationships is complete, partial or unknown.
type Coverage struct {
	Diagnostics []jsontext.Value `json:"diagnostics,omitzero"`
	Limitations []string         `json:"limitations,omitzero"`
	Reason      string           `json:"reason,omitzero"`
	Status      string           `json:"status"`
}

// CoverageOf is complete when there are no limitations, and partial otherwise.
func CoverageOf(limitations []string) *Coverage {
	if len(limitations) == 0 {
		return &Coverage{Status: "complete"}
	}
	return &Coverage{Status: "partial", Limitations: limitations}
}

// Location is a place in the subject. The ends of a range are addresses or
// file offsets, according to Kind.
type Location struct {
	Address string         `json:"address,omitzero"`
	End     jsontext.Value `json:"end,omitzero"`
	Kind    string         `json:"kind"`
	Offset  *int64         `json:"offset,omitzero"`
	Path    *string        `json:"path,omitzero"`
	Start   jsontext.Value `json:"start,omitzero"`
}

// AtAddress locates an address.
func AtAddress(addr uint64) Location {
	return Location{Kind: "address", Address: tool.Address(addr).String()}
}

// AtPath locates a member of an artifact.
func AtPath(path string) Location { return Location{Kind: "artifact-path", Path: &path} }

// AtOffset locates a byte of the file.
func AtOffset(offset int64) Location { return Location{Kind: "file-offset", Offset: &offset} }

// Canonicalizer is a large value that knows a quicker way to its RFC 8785 form.
type Canonicalizer interface {
	Canonical() (jsontext.Value, error)
}

// Canonical returns the RFC 8785 form of v.
func Canonical(v any) (jsontext.Value, error) {
	if quick, ok := v.(Canonicalizer); ok {
		return quick.Canonical()
	}
	data, err := tool.Marshal(v)
	if err == nil {
		err = data.Canonicalize()
	}
	return data, err
}

// Hash returns the hexadecimal SHA-256 of the canonical form of v.
func Hash(v any) (string, error) {
	data, err := Canonical(v)
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:]), err
}

// Seal gives the record its result and parameters, and computes its id.
func (r *Record) Seal(parameters, result any) (err error) {
	if r.Parameters, err = Canonical(parameters); err != nil {
		return fmt.Errorf("encoding the parameters of %s: %w", r.Operation, err)
	}
	if r.Result, err = Canonical(result); err != nil {
		return fmt.Errorf("encoding the result of %s: %w", r.Operation, err)
	}
	if r.RawResult, err = Canonical(r.RawResult); err != nil {
		return fmt.Errorf("encoding the raw result of %s: %w", r.Operation, err)
	}
	r.ID, err = r.identity()
	return err
}

// trusted skips the checks that a sealed record's raw values have passed.
func trusted() json.Options {
	return json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), jsontext.PreserveRawStrings(false))
}

func (r *Record) identity() (string, error) {
	bare := *r
	bare.ID, bare.CallerInputPath = "", nil
	if r.Subject != nil {
		subject := *r.Subject
		subject.Name, subject.LocalPath = nil, nil
		bare.Subject = &subject
	}
	before, after, err := bare.aroundResult()
	digest := sha256.New()
	digest.Write(before)
	digest.Write(r.Result)
	digest.Write(after)
	return "ev_" + hex.EncodeToString(digest.Sum(nil)), err
}

// JSON returns the canonical form of a sealed record.
func (r *Record) JSON() (jsontext.Value, error) {
	before, after, err := r.aroundResult()
	return slices.Concat(before, []byte(r.Result), after), err
}

// aroundResult encodes the rest of the record, so that a large result is not parsed again.
func (r *Record) aroundResult() (before, after []byte, err error) {
	rest := *r
	rest.Result = nil
	data, err := json.Marshal(&rest, trusted())
	if err != nil || len(r.Result) == 0 {
		return data, nil, err
	}
	members := tool.Members(data)
	at := slices.IndexFunc(members, func(m tool.Member) bool { return m.Name == "normalized_result" })
	end := len(members[:at+1].Value()) - len("}")
	return data[:end-len("null")], data[end:], nil
}

// Decode reads the record's result into v. Members that v lacks are ignored.
func (r *Record) Decode(v any) error {
	if err := json.Unmarshal(r.Result, v); err != nil {
		return tool.Errorf(tool.InvalidRequest, "Run "+r.Operation+" again, and pass its Evidence.",
			"the result in %s does not have the shape that this version of %s gives: %v", r.ID, r.Operation, err)
	}
	return nil
}
