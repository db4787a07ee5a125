package evidence

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/tool"
)

// ReferenceDetails are the details of an error about a record or a reference to one.
type ReferenceDetails struct {
	EvidenceID string  `json:"evidence_id"`
	Reason     string  `json:"reason"`
	Expected   string  `json:"expected"`
	Actual     *string `json:"actual"`
}

const unchanged = "Pass the Evidence exactly as it was returned or exported, or produce it again."

// Parse reads a record from outside. It refuses one that has other keys than
// the contract's, or whose id is not the digest of its content.
func Parse(data jsontext.Value) (*Record, error) {
	r := new(Record)
	data = data.Clone()
	err := data.Canonicalize()
	if err == nil {
		err = json.Unmarshal(data, r, json.RejectUnknownMembers(true))
	}
	if err == nil {
		err = r.check(data)
	}
	if err != nil {
		return nil, tool.Errorf(tool.EvidenceIntegrityMismatch, unchanged, "not a valid Evidence record: %.300v", err)
	}
	id, err := r.identity()
	if err != nil {
		return nil, err
	}
	if id != r.ID {
		return nil, tool.Errorf(tool.EvidenceIntegrityMismatch, unchanged, "the content of %s does not match its id", r.ID).
			With(ReferenceDetails{EvidenceID: r.ID, Reason: "id_mismatch", Expected: r.ID, Actual: &id})
	}
	return r, nil
}

// IsID reports whether text has the form of an Evidence id.
func IsID(text string) bool {
	digits, ok := strings.CutPrefix(text, "ev_")
	return ok && isDigest(digits)
}

func isDigest(text string) bool {
	return len(text) == 64 && strings.Trim(text, "0123456789abcdef") == ""
}

// check holds the record to the contract. data is the canonical form it was read from.
func (r *Record) check(data jsontext.Value) error {
	again, err := r.JSON()
	if err != nil {
		return err
	}
	if !bytes.Equal(again, data) { // decoding hides a missing key, or a null in a list's place
		given := tool.Members(data)
		for _, member := range tool.Members(again) {
			if !bytes.Equal(given.Get(member.Name), member.Value) {
				return fmt.Errorf("%s is missing or incomplete", member.Name)
			}
		}
		return errors.New("an optional key is null")
	}
	switch {
	case !IsID(r.ID):
		return errors.New("evidence_id is not ev_ and 64 hexadecimal digits")
	case r.Operation == "" || r.PredicateType == "" || r.Provider.ID == "":
		return errors.New("operation, predicate_type and provider.id cannot be empty")
	case r.Parameters.Kind() != '{':
		return errors.New("parameters is not an object")
	case !slices.Contains([]Confidence{Observed, Derived, Inferred}, r.Confidence):
		return fmt.Errorf("confidence %q is unknown", r.Confidence)
	case !slices.Contains([]Authority{ShippedArtifact, ControlledReplay, HistoricalReference, ExternalService, AnalystInference}, r.Authority):
		return fmt.Errorf("authority %q is unknown", r.Authority)
	case slices.ContainsFunc(r.Links, func(id string) bool { return !IsID(id) }):
		return errors.New("evidence_links holds something that is not an Evidence id")
	case r.Subject != nil && (!isDigest(r.Subject.Digest.SHA256) || r.Subject.Name == nil || r.Subject.LocalPath == nil):
		return errors.New("subject needs a name, a local_path and a SHA-256 digest")
	case r.Environment != nil && !slices.Contains([]string{"none", "process", "container", "virtual-machine"}, r.Environment.Isolation):
		return fmt.Errorf("isolation %q is unknown", r.Environment.Isolation)
	case r.Coverage != nil && !slices.Contains([]string{"complete", "partial", "unknown"}, r.Coverage.Status):
		return fmt.Errorf("relationship_coverage status %q is unknown", r.Coverage.Status)
	}
	for _, location := range r.Locations {
		if !location.valid() {
			return fmt.Errorf("a location of kind %q is unknown or incomplete", location.Kind)
		}
	}
	return r.checkProfile()
}

func (l Location) valid() bool {
	switch l.Kind {
	case "address":
		return l.Address != ""
	case "address-range":
		return l.Start.Kind() == '"' && l.End.Kind() == '"'
	case "artifact-path":
		return l.Path != nil
	case "file-offset":
		return l.Offset != nil
	case "file-offset-range":
		return l.Start.Kind() == '0' && l.End.Kind() == '0'
	}
	return false
}

func (r *Record) checkProfile() error {
	if r.Profile == nil {
		return nil
	}
	if r.Provider.Version == nil || manifestKey(r.Profile.Provider) != manifestKey(r.Provider) {
		return errors.New("analysis_profile must name the record's provider, with a version")
	}
	want, err := NewProfile(r.Provider, r.Profile.Parameters)
	if err == nil && want.Digest != r.Profile.Digest {
		return errors.New("analysis_profile does not match its digest")
	}
	return err
}
