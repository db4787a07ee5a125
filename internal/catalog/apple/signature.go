package apple

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/catalog/define"
	"rea/internal/evidence"
	"rea/internal/native/codesign"
	"rea/internal/native/image"
	"rea/internal/native/plist"
	"rea/internal/tool"
)

// Signature is the result of inspect_signature.
type Signature struct {
	Architecture string `json:"architecture" doc:"The slice that is described; each has a signature of its own."`
	Signed       bool   `json:"signed"`
	*SignatureFacts
}

// SignatureFacts are there when the slice is signed.
type SignatureFacts struct {
	Integrity       string         `json:"integrity" enum:"intact,modified,unknown" doc:"Whether the file is what was signed. It says nothing of who signed it."`
	AdHoc           bool           `json:"ad_hoc"`
	Identifier      *string        `json:"identifier"`
	Team            *string        `json:"team_identifier"`
	Flags           []string       `json:"flags"`
	HardenedRuntime bool           `json:"hardened_runtime"`
	CDHashes        []string       `json:"cdhashes"`
	HashAlgorithms  []string       `json:"hash_algorithms"`
	Authorities     []string       `json:"authorities" doc:"The signer first, as the certificates name themselves."`
	Certificates    []Certificate  `json:"certificates"`
	Requirement     *string        `json:"designated_requirement"`
	Entitlements    jsontext.Value `json:"entitlements" doc:"Null if there are none."`
	EntitlementsDER jsontext.Value `json:"der_entitlements,omitzero" doc:"The copy that newer systems obey, when it differs."`
	Timestamp       *string        `json:"timestamp"`
	SigningTime     *string        `json:"signing_time"`
	Checks          []Check        `json:"checks"`
}

// Certificate is one of the signer's chain.
type Certificate struct {
	Name      string  `json:"name"`
	SHA256    string  `json:"sha256"`
	NotBefore *string `json:"not_before"`
	NotAfter  *string `json:"not_after"`
}

// Check is a comparison of the signature with what it covers.
type Check struct {
	Name    string           `json:"name"`
	Outcome codesign.Outcome `json:"outcome" enum:"matches,differs,unchecked"`
	Detail  string           `json:"detail"`
}

func timeOf(t time.Time) *string {
	if t.IsZero() {
		return nil
	}
	return new(t.UTC().Format(time.RFC3339))
}

func inspectSignature() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "inspect_signature", Needs: tool.MayUseTarget,
		Description: "Read a Mach-O file's code signature: signer, team, flags, requirement and entitlements, and whether the file changed after signing. Trust in the signer is not judged.",
	}, onMachO(func(ctx context.Context, call *define.Call, img *image.Image, _ Input) (*Signature, error) {
		h := img.MachO()
		result := &Signature{Architecture: img.Machine, Signed: h.Signed}
		if !h.Signed {
			return result, nil
		}
		s, err := codesign.Read(ctx, h.Slice, h.Signature)
		if err != nil {
			return nil, err
		}
		call.Limits(s.Problems...)
		call.Limit("the certificates are not checked against Apple's roots, and revocation, notarization, timestamps and a bundle's other files are not checked")
		result.SignatureFacts = factsOf(s)
		result.Entitlements = entitlementsOf(call, s.Entitlements)
		switch der := entitlementsOf(call, s.EntitlementsDER); {
		case s.Entitlements == nil:
			result.Entitlements = der
		case s.EntitlementsDER != nil && !sameJSON(der, result.Entitlements):
			result.EntitlementsDER = der
			call.Limit("the entitlements in XML and in DER differ; newer systems obey der_entitlements")
		}
		return result, nil
	}))
}

func factsOf(s *codesign.Signature) *SignatureFacts {
	f := &SignatureFacts{
		Integrity: "intact", Requirement: tool.Optional(s.Requirement), Timestamp: timeOf(s.Timestamp), SigningTime: timeOf(s.SigningTime),
		CDHashes:       tool.Each(s.Directories, func(d codesign.Directory) string { return d.CDHash }),
		HashAlgorithms: tool.Each(s.Directories, func(d codesign.Directory) string { return d.Algorithm }),
		Authorities:    tool.Each(s.Authorities, func(c codesign.Certificate) string { return c.Name }),
		Checks:         tool.Each(s.Checks, func(c codesign.Check) Check { return Check(c) }),
		Certificates: tool.Each(s.Authorities, func(c codesign.Certificate) Certificate {
			return Certificate{c.Name, c.SHA256, timeOf(c.NotBefore), timeOf(c.NotAfter)}
		}),
	}
	if len(s.Directories) > 0 {
		d := s.Directories[0]
		f.Identifier, f.Team, f.Flags = &d.Identifier, tool.Optional(d.Team), d.Flags
		f.AdHoc, f.HardenedRuntime = slices.Contains(d.Flags, "adhoc"), slices.Contains(d.Flags, "runtime")
	}
	some := func(outcome codesign.Outcome) bool {
		return slices.ContainsFunc(s.Checks, func(c codesign.Check) bool { return c.Outcome == outcome })
	}
	if some(codesign.Differs) {
		f.Integrity = "modified"
	} else if some(codesign.Unchecked) || len(s.Checks) == 0 {
		f.Integrity = "unknown"
	}
	return f
}

func entitlementsOf(call *define.Call, text []byte) jsontext.Value {
	list, err := plist.Parse(text)
	if err != nil {
		if text != nil {
			call.Limit("there are entitlements, but they cannot be read: %v", err)
		}
		return jsontext.Value("null")
	}
	call.Limits(list.Problems...)
	return list.JSON
}

func sameJSON(a, b jsontext.Value) bool {
	a, errA := evidence.Canonical(a)
	b, errB := evidence.Canonical(b)
	return errA == nil && errB == nil && bytes.Equal(a, b)
}
